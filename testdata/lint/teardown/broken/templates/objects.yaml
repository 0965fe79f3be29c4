apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster{{/* expect: note unordered-teardown */}}
metadata:
  name: {{ .Release.Name }}
spec:
  infrastructureRef:
    apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
    kind: DockerCluster
    name: {{ .Release.Name }}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: DockerCluster
metadata:
  name: {{ .Release.Name }}
spec: {}
