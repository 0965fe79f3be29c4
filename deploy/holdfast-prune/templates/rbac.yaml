apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ quote .Release.Name }}
{{- range ternary (list "") (include "prune.namespaces" . | fromJsonArray) .Values.allNamespaces }}
{{- include "prune.grant" (list $ "prune" . (include "prune.objectRules" $)) }}
{{- end }}
{{- if and .Values.storageNamespace (ne .Values.driver "none") }}
{{- include "prune.grant" (list $ "records" .Values.storageNamespace (include "prune.recordRules" $)) }}
{{- end }}
