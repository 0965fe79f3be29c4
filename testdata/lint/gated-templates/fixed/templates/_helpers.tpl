{{- define "machine.spec" -}}
template:
  spec:
    customImage: {{ .image }}
    bootstrapTimeout: {{ .timeout }}
{{- end }}

{{- define "machine.name" -}}
{{ .name }}-{{ include "machine.spec" . | sha256sum | trunc 8 }}
{{- end }}
