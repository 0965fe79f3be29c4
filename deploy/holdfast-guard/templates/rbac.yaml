{{- $grants := dict }}
{{- $guarded := include "guard.namespaces" . | fromJsonArray }}
{{- include "guard.grantObjects" (list . $grants (ternary "patch delete create" "" .Values.confirm)) }}
{{- include "guard.grant" (list $grants $guarded (include "guard.rule" (list (list "events.k8s.io") (list "events") "create patch"))) }}
{{- include "guard.grant" (list $grants $guarded (include "guard.rule" (list (list "") (list "namespaces") "get"))) }}

{{- $argo := append .Values.applicationNamespaces .Values.argocdNamespace | compact }}
{{- include "guard.grant" (list $grants $argo (include "guard.rule" (list (list "argoproj.io") (list "applications") "get list watch"))) }}

{{- if or .Values.clusterWideReads .Values.allNamespaces }}
{{- include "guard.grant" (list $grants (list "") (include "guard.rule" (list (list "apiextensions.k8s.io") (list "customresourcedefinitions") "list watch"))) }}
{{- include "guard.grant" (list $grants (list "") (include "guard.rule" (list (list "cluster.x-k8s.io") (list "clusters") "list watch"))) }}
{{- end }}

{{- $leases := list "coordination.k8s.io" }}
{{- $own := dict "apiGroups" $leases "resources" (list "leases") "resourceNames" (list .Release.Name) "verbs" (list "get" "patch") }}
{{- include "guard.grant" (list $grants (list .Release.Namespace) (print (include "guard.rule" (list $leases (list "leases") "create")) "\n- " (toJson $own))) }}
{{- include "guard.account" (list . .Release.Name "{}" $grants) }}
