{{- $hash := .Values.registry | sha256sum | trunc 8 }}
apiVersion: v1
kind: Secret
metadata:
  name: registry-{{ $hash }}
stringData:
  hosts.toml: {{ printf "server = %q" .Values.registry | quote }}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: KubeadmConfigTemplate
metadata:
  name: workers-{{ $hash }}
spec:
  template:
    spec:
      files:
      - path: /etc/containerd/certs.d/hosts.toml
        contentFrom:
          secret:
            name: registry{{/* expect: warning dangling-secret-ref */}}
            key: hosts.toml
