{{- define "machine.spec" -}}
template:
  spec:
    customImage: {{ .image }}
    bootstrapTimeout: {{ .timeout }}
{{- end }}
