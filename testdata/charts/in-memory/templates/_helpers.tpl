{{/* Takes (list NAME START). */}}
{{- define "in-memory.machineTemplate" -}}
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DevMachineTemplate
metadata:
  name: {{ first . }}
spec:
  template:
    spec:
      backend:
        inMemory:
          {{- range $part, $start := dict "vm" (last .) "node" "1s" "etcd" "1s" "apiServer" "1s" }}
          {{ $part }}:
            provisioning:
              startupDuration: {{ $start }}
          {{- end }}
{{- end -}}

{{/* Takes (list GROUP KIND NAME). */}}
{{- define "in-memory.ref" -}}
{{ dict "apiGroup" (printf "%s.cluster.x-k8s.io" (first .)) "kind" (index . 1) "name" (last .) | toJson }}
{{- end -}}
