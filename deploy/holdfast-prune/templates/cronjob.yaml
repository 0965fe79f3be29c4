{{- $namespaces := ternary (list "") (include "prune.namespaces" . | fromJsonArray) .Values.allNamespaces }}
{{- range $namespace := $namespaces }}
{{- $name := $.Release.Name | trunc 52 | trimSuffix "-" }}
{{- if gt (len $namespaces) 1 }}
{{- $name = printf "%s-%s" (printf "%s-%s" $.Release.Name $namespace | trunc 45 | trimSuffix "-") (sha256sum $namespace | trunc 6) }}
{{- end }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ quote $name }}
spec:
  schedule: {{ quote $.Values.schedule }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        spec:
          serviceAccountName: {{ quote $.Release.Name }}
          restartPolicy: Never
          imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: prune
              image: {{ quote $.Values.image }}
              command: [helm-holdfast]
              args:
                - prune
                - {{ ternary "--all-namespaces" (print "--namespace=" $namespace) (empty $namespace) | quote }}
                - {{ print "--min-age=" $.Values.minAge | quote }}
                {{- if $.Values.confirm }}
                - --confirm
                {{- end }}
                {{- if $.Values.includeKept }}
                - --include-kept
                {{- end }}
                {{- with $.Values.storageNamespace }}
                - {{ print "--storage-namespace=" . | quote }}
                {{- end }}
                {{- range $.Values.extraArgs }}
                - {{ quote . }}
                {{- end }}
              env:
                - {name: HELM_DRIVER, value: {{ quote $.Values.driver }}}
              resources: {{ toJson $.Values.resources }}
              securityContext:
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
{{- end }}
