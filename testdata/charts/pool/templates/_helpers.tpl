{{/* Takes (list $ STEM SPEC). */}}
{{- define "pool.name" -}}
{{- $root := index . 0 -}}
{{ $root.Release.Name }}-{{ index . 1 }}{{ if $root.Values.hashNames }}-{{ index . 2 | toJson | sha256sum | trunc 6 }}{{ end }}
{{- end -}}

{{/* Takes (list $ GROUP KIND NAME SPEC). */}}
{{- define "pool.object" -}}
{{- $root := index . 0 -}}
apiVersion: {{ index . 1 }}.cluster.x-k8s.io/{{ $root.Values.api }}
kind: {{ index . 2 }}
metadata:
  name: {{ index . 3 }}
  labels:
    example.com/release: {{ $root.Release.Name }}
  {{- if $root.Values.keep }}
  annotations:
    helm.sh/resource-policy: keep
  {{- end }}
spec: {{- index . 4 | toYaml | nindent 2 }}
{{- end -}}

{{/* Takes (list $ GROUP KIND NAME). */}}
{{- define "pool.ref" -}}
{{- if eq (index . 0).Values.api "v1beta1" -}}
apiVersion: {{ index . 1 }}.cluster.x-k8s.io/v1beta1
{{- else -}}
apiGroup: {{ index . 1 }}.cluster.x-k8s.io
{{- end }}
kind: {{ index . 2 }}
name: {{ index . 3 }}
{{- end -}}
