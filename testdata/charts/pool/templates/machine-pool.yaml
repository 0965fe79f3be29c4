{{- if .Values.machinePool }}
{{- $secret := printf "%s-mp-%s" .Release.Name (.Values.boot | sha256sum | trunc 6) }}
{{- $config := dict "files" (list (dict "contentFrom" (dict "secret" (dict "name" $secret "key" "boot")))) }}
{{- $name := include "pool.name" (list $ "mp" $config) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $secret }}
stringData:
  boot: {{ printf "top-secret-%s" .Values.boot | quote }}
---
{{ include "pool.object" (list $ "bootstrap" "DemoConfig" $name $config) }}
---
apiVersion: cluster.x-k8s.io/{{ .Values.api }}
kind: MachinePool
metadata:
  name: {{ .Release.Name }}-mp
spec:
  template:
    spec:
      bootstrap:
        configRef: {{- include "pool.ref" (list $ "bootstrap" "DemoConfig" $name) | nindent 10 }}
{{- end }}
