{{- define "machine.spec" -}}
template:
  spec:
    customImage: {{ .image }}
    bootstrapTimeout: {{ .timeout }}
{{- end }}

{{- define "pools.nodeGroups" -}}
{{- if .Values.nodeGroups }}
{{- toYaml .Values.nodeGroups }}
{{- else }}
md0: {image: "kindest/node:v1.33.1", timeout: 5m, size: small}
{{- end }}
{{- end }}
