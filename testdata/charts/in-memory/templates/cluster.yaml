{{- $template := printf "%s-plane-%s" .Release.Name .Values.controlPlaneStart }}
{{ include "in-memory.machineTemplate" (list $template .Values.controlPlaneStart) }}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: {{ .Release.Name }}
spec:
  version: {{ .Values.kubernetes }}
  replicas: 1
  machineTemplate:
    spec:
      infrastructureRef: {{ include "in-memory.ref" (list "infrastructure" "DevMachineTemplate" $template) }}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DevCluster
metadata:
  name: {{ .Release.Name }}
spec:
  backend:
    inMemory: {}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: {{ .Release.Name }}
spec:
  infrastructureRef: {{ include "in-memory.ref" (list "infrastructure" "DevCluster" .Release.Name) }}
  controlPlaneRef: {{ include "in-memory.ref" (list "controlplane" "KubeadmControlPlane" .Release.Name) }}
