{{- if .Values.unpinOnUninstall }}
{{- $name := print .Release.Name "-unpin" }}
{{- $grants := dict }}
{{- include "guard.grantObjects" (list . $grants "patch") }}
{{- include "guard.account" (list . $name (include "guard.hook" "0") $grants) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ quote $name }}
  annotations: {{ include "guard.hook" "1" }}
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      {{- include "guard.pod" (list . $name) | nindent 6 }}
          args:
            {{- include "guard.scopeArgs" . | nindent 12 }}
            - --unpin
            - --confirm
{{- end }}
