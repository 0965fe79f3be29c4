{{- $name := printf "%s-%s" .Release.Name (.Values.size | sha256sum | trunc 6) -}}
{{- $api := "infrastructure.cluster.x-k8s.io/v1beta2" -}}
apiVersion: {{ $api }}
kind: DemoMachineTemplate
metadata:
  name: {{ $name }}
spec:
  template:
    spec:
      size: {{ quote .Values.size }}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: {{ .Release.Name }}
spec:
  template:
    spec:
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: DemoMachineTemplate, name: {{ $name }}}
{{- range until (int .Values.spare) }}
---
apiVersion: {{ $api }}
kind: DemoMachineTemplate
metadata:
  name: {{ $.Release.Name }}-spare-{{ . }}
spec:
  template:
    spec:
      size: spare
      zone: any
      {{- with $.Values.machine }}{{ nindent 6 . }}{{ end }}
{{- end }}
{{- if .Values.loop }}
{{- $sets := (lookup "cluster.x-k8s.io/v1beta2" "MachineSet" .Release.Namespace "").items }}
{{- range $old := (lookup $api "DemoMachineTemplate" .Release.Namespace "").items }}
{{- $used := false }}
{{- if $.Values.namesOnly }}
{{- range $sets }}
{{- if eq .spec.template.spec.infrastructureRef.name $old.metadata.name }}{{ $used = true }}{{ end }}
{{- end }}
{{- else }}
{{- range $sets }}
{{- if and (eq .spec.template.spec.infrastructureRef.kind "DemoMachineTemplate") (eq .spec.template.spec.infrastructureRef.name $old.metadata.name) }}{{ $used = true }}{{ end }}
{{- end }}
{{- end }}
{{- $ours := eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $old) $.Release.Name }}
{{- if and $used $ours (ne $old.metadata.name $name) }}
---
apiVersion: {{ $api }}
kind: DemoMachineTemplate
metadata:
  name: {{ $old.metadata.name }}
spec: {{- toYaml $old.spec | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
