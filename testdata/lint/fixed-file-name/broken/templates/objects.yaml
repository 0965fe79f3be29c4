apiVersion: v1
kind: Secret
metadata:
  name: registry{{/* expect: warning stale-secret-name */}}
stringData:
  hosts.toml: {{ printf "server = %q" .Values.registry | quote }}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata:
  name: workers
spec:
  template:
    spec:
      files:
      - path: /etc/containerd/certs.d/hosts.toml
        contentFrom:
          secret:
            name: registry
            key: hosts.toml
