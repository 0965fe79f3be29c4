{{/* The namespaces to guard, as a JSON list. An empty name stands for all. */}}
{{- define "guard.namespaces" -}}
{{- ternary (list "") (.Values.namespaces | default (list .Release.Namespace) | uniq) .Values.allNamespaces | toJson -}}
{{- end -}}

{{- define "guard.labels" -}}
{{- dict "app.kubernetes.io/name" "holdfast-guard" "app.kubernetes.io/instance" .Release.Name | toJson -}}
{{- end -}}

{{/* Takes WEIGHT. The guard's own rights are gone by then, so it cannot pin again. */}}
{{- define "guard.hook" -}}
{{- dict "helm.sh/hook" "post-delete" "helm.sh/hook-weight" . "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" | toJson -}}
{{- end -}}

{{/* The arguments that say where to look. */}}
{{- define "guard.scopeArgs" -}}
- guard
{{- range include "guard.namespaces" . | fromJsonArray }}
- {{ ternary "--all-namespaces" (print "--namespace=" .) (empty .) | quote }}
{{- end }}
{{- with .Values.storageNamespace }}
- {{ print "--storage-namespace=" . | quote }}
{{- end }}
{{- end -}}

{{/* Takes (list $ ACCOUNT). A pod's spec, up to its one container's own fields. */}}
{{- define "guard.pod" -}}
{{- $values := (index . 0).Values -}}
serviceAccountName: {{ index . 1 | quote }}
imagePullSecrets: {{ toJson $values.imagePullSecrets }}
nodeSelector: {{ toJson $values.nodeSelector }}
tolerations: {{ toJson $values.tolerations }}
securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
containers:
  - name: guard
    image: {{ quote $values.image }}
    command: [helm-holdfast]
    env:
      - {name: HELM_DRIVER, value: {{ quote $values.driver }}}
      - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
    resources: {{ toJson $values.resources }}
    securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
{{- end -}}
