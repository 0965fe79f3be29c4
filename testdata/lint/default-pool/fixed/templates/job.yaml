{{- range $name, $pool := include "pools.nodeGroups" . | fromYaml }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $.Release.Name }}-bootstrap-{{ $name }}
spec:
  template:
    spec:
      restartPolicy: OnFailure
      containers:
      - name: apply
        image: kubectl
        env:
        - {name: CLUSTER, value: {{ $.Release.Name }}}
        - {name: POOL, value: {{ $name }}}
        command: [sh, -ec]
        args:
        - |
          cat <<YAML | kubectl apply -f -
          apiVersion: bootstrap.cluster.x-k8s.io/v1alpha3
          kind: TalosConfigTemplate{{/* expect: note templates-never-pruned */}}
          metadata:
            name: ${CLUSTER}-${POOL}-{{ $.Values.talos | sha256sum | trunc 8 }}
            labels:
              made-by: bootstrap-job
          spec:
            template:
              spec:
                talosVersion: {{ $.Values.talos }}
          YAML
{{- end }}
