apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DemoMachineTemplate
metadata:
  name: pool-large
spec: {template: {spec: {size: large}}}
{{- $lines := repeat (int .Values.lines) "\n    {\"panel\": [1, 2, 3], \"title\": \"requests in the last hour.\"}" }}
{{- range until (int .Values.documents) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: bulk-{{ . }}
data:
  panels: |{{ $lines }}
{{- end }}
