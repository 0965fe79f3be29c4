{{- if .Values.machines.enabled }}
{{- range .Values.pools }}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: DockerMachineTemplate
metadata:
  name: {{ include "machine.name" . }}
spec: {{- include "machine.spec" . | nindent 2 }}
{{- end }}
{{- end }}
