{{- range .Values.extra }}
---
{{ . }}
{{- end }}
{{- with .Values.failAt }}
---
# The API server rejects every Veto, and Helm applies this kind after the pools.
apiVersion: example.com/v1beta2
kind: Veto
metadata:
  name: {{ $.Release.Name }}
  {{- if ne . "during" }}
  annotations:
    helm.sh/hook: {{ if eq . "before" }}pre{{ else }}post{{ end }}-upgrade
  {{- end }}
spec: {}
{{- end }}
