{{/* Takes (list GROUPS RESOURCES VERBS), the last as words. No resources make no rule. */}}
{{- define "guard.rule" -}}
{{- if index . 1 }}
- {{ dict "apiGroups" (index . 0) "resources" (index . 1) "verbs" (index . 2 | splitList " ") | toJson }}
{{- end }}
{{- end -}}

{{/* RBAC cannot select by label, so reading Helm's records means reading their whole kind. */}}
{{- define "guard.recordRules" -}}
{{- if not (has .Values.driver (list "secret" "configmap" "none")) }}
{{- fail "driver must be secret, configmap or none" }}
{{- else if ne .Values.driver "none" }}
{{- include "guard.rule" (list (list "") (list (print .Values.driver "s")) "get list watch") }}
{{- include "guard.rule" (list (list "helm.toolkit.fluxcd.io") (list "helmreleases") "get list watch") }}
{{- end }}
{{- end -}}

{{/* Takes (list $ WRITES). */}}
{{- define "guard.objectRules" -}}
{{- $values := (index . 0).Values }}
{{- $writes := index . 1 }}
{{- include "guard.rule" (list $values.holderGroups (list "*") "get list watch") }}
{{- include "guard.rule" (list (list "") $values.coreKinds (print "get list watch " $writes | trim)) }}
{{- range $group, $resources := $values.templates }}
{{- include "guard.rule" (list (list $group) $resources (print "get list watch " $writes | trim)) }}
{{- end }}
{{- include "guard.recordRules" (index . 0) }}
{{- end -}}

{{/* Takes (list $ ACCOUNT HOOK GRANTS). GRANTS has the rules for each namespace, "" being the cluster. */}}
{{- define "guard.account" -}}
{{- $home := (index . 0).Release.Namespace }}
{{- $account := index . 1 }}
{{- $annotations := index . 2 }}
{{- $name := printf "%s:%s" $home $account }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: {{ quote $account }}, annotations: {{ $annotations }}}
{{- range $namespace, $rules := index . 3 }}
{{- if trim $rules }}
{{- $role := ternary "ClusterRole" "Role" (empty $namespace) }}
{{- $metadata := dict "name" $name "annotations" (fromJson $annotations) }}
{{- if $namespace }}{{ $_ := set $metadata "namespace" $namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}
metadata: {{ toJson $metadata }}
rules: {{- trim $rules | splitList "\n" | uniq | join "\n" | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $role }}Binding
metadata: {{ toJson $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $role }}, name: {{ quote $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ quote $account }}, namespace: {{ quote $home }}}
{{- end }}
{{- end }}
{{- end -}}

{{/* Takes (list GRANTS NAMESPACES RULES), and adds RULES to GRANTS for each. */}}
{{- define "guard.grant" -}}
{{- $grants := index . 0 }}
{{- $rules := index . 2 }}
{{- range index . 1 }}{{ $_ := set $grants . (print (get $grants .) $rules) }}{{ end }}
{{- end -}}

{{/* Takes (list $ GRANTS WRITES): what both the guard and its last Job need. */}}
{{- define "guard.grantObjects" -}}
{{- $root := index . 0 }}
{{- $shelves := append $root.Values.fluxNamespaces $root.Values.storageNamespace | compact }}
{{- include "guard.grant" (list (index . 1) (include "guard.namespaces" $root | fromJsonArray) (include "guard.objectRules" (list $root (index . 2)))) }}
{{- include "guard.grant" (list (index . 1) $shelves (include "guard.recordRules" $root)) }}
{{- end -}}
