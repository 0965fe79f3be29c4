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
        name: {{ include "machine.name" .Values.global.machine }}
