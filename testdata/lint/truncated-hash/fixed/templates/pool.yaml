{{- $spec := include "machine.spec" .Values }}
{{- $name := printf "%s-%s" (.Values.prefix | trunc 54) ($spec | sha256sum | trunc 8) }}
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: DockerMachineTemplate
metadata:
  name: {{ $name }}
spec: {{- $spec | nindent 2 }}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata:
  name: {{ .Release.Name }}
spec:
  clusterName: {{ $.Release.Name }}
  template:
    spec:
      clusterName: {{ $.Release.Name }}
      bootstrap:
        dataSecretName: join
      infrastructureRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
        kind: DockerMachineTemplate
        name: {{ $name }}
