{{- range $name, $pool := include "pools.nodeGroups" . | fromYaml }}
{{- if and $pool.size (not (lookup "v1" "ConfigMap" "sizes" $pool.size)) }}
{{- fail (printf "size %s is not in the cluster" $pool.size) }}
{{- end }}
{{- $spec := include "machine.spec" $pool }}
{{- $template := printf "%s-%s" $name ($spec | sha256sum | trunc 8) }}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: DockerMachineTemplate
metadata:
  name: {{ $template }}
spec: {{- $spec | nindent 2 }}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: MachineDeployment
metadata:
  name: {{ $name }}
spec:
  clusterName: {{ $.Release.Name }}
  template:
    spec:
      clusterName: {{ $.Release.Name }}
      bootstrap:
        configRef:
          apiVersion: bootstrap.cluster.x-k8s.io/v1alpha3
          kind: TalosConfigTemplate
          name: {{ $.Release.Name }}-{{ $name }}-{{ $.Values.talos | sha256sum | trunc 8 }}
      infrastructureRef:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
        kind: DockerMachineTemplate
        name: {{ $template }}
{{- end }}
