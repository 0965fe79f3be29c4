apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: DockerMachineTemplate
metadata:
  name: {{ include "machine.name" .Values.global.machine }}
spec: {{- include "machine.spec" .Values.global.machine | nindent 2 }}
