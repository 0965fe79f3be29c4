{{- if .Values.controlPlane }}
{{- $machine := dict "template" (dict "spec" (dict "size" .Values.size)) }}
{{- $name := include "pool.name" (list $ "cp" $machine) }}
{{ include "pool.object" (list $ "infrastructure" "DemoMachineTemplate" $name $machine) }}
---
apiVersion: controlplane.cluster.x-k8s.io/{{ .Values.api }}
kind: DemoControlPlane
metadata:
  name: {{ .Release.Name }}-cp
spec:
  machineTemplate:
    infrastructureRef: {{- include "pool.ref" (list $ "infrastructure" "DemoMachineTemplate" $name) | nindent 6 }}
{{- end }}
