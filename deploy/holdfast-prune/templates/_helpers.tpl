{{/* The namespaces to prune, as a JSON list. */}}
{{- define "prune.namespaces" -}}
{{- .Values.namespaces | default (list .Release.Namespace) | toJson -}}
{{- end -}}

{{/* RBAC cannot select by label, so reading Helm's records means reading their whole kind. */}}
{{- define "prune.recordRules" -}}
{{- if not (has .Values.driver (list "secret" "configmap" "none")) }}
{{- fail "driver must be secret, configmap or none" }}
{{- else if ne .Values.driver "none" }}
- apiGroups: [""]
  resources: [{{ .Values.driver }}s]
  verbs: [get, list]
{{- end }}
{{- end -}}

{{- define "prune.objectRules" -}}
- apiGroups: {{ toJson .Values.holderGroups }}
  resources: ["*"]
  verbs: [list]
{{- if .Values.confirm }}
{{- range $group, $resources := .Values.templates }}
- apiGroups: [{{ quote $group }}]
  resources: {{ toJson $resources }}
  verbs: [get, delete, create]
{{- end }}
{{- end }}
{{- if not .Values.storageNamespace }}
{{- include "prune.recordRules" . }}
{{- end }}
{{- end -}}

{{/* Takes (list $ SUFFIX NAMESPACE RULES). Without a namespace it is cluster-wide. */}}
{{- define "prune.grant" -}}
{{- $root := index . 0 }}
{{- $name := printf "%s:%s:%s" $root.Release.Namespace $root.Release.Name (index . 1) }}
{{- $namespace := index . 2 }}
{{- $role := ternary "ClusterRole" "Role" (empty $namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}
metadata:
  name: {{ quote $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
rules: {{- index . 3 | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}Binding
metadata:
  name: {{ quote $name }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $role }}, name: {{ quote $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ quote $root.Release.Name }}, namespace: {{ quote $root.Release.Namespace }}}
{{- end -}}
