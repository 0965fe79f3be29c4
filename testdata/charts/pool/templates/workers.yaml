{{- range $pool, $_ := .Values.pools }}
{{- $machine := dict "template" (dict "spec" (dict "size" $.Values.size)) }}
{{- $machineName := include "pool.name" (list $ $pool $machine) }}
{{- $config := dict "template" (dict "spec" (dict "commands" (list $.Values.boot))) }}
{{- $configName := include "pool.name" (list $ $pool $config) }}
---
{{ include "pool.object" (list $ "infrastructure" "DemoMachineTemplate" $machineName $machine) }}
---
{{ include "pool.object" (list $ "bootstrap" "DemoConfigTemplate" $configName $config) }}
---
apiVersion: cluster.x-k8s.io/{{ $.Values.api }}
kind: MachineDeployment
metadata:
  name: {{ $.Release.Name }}-{{ $pool }}
spec:
  replicas: 3
  template:
    spec:
      bootstrap:
        configRef: {{- include "pool.ref" (list $ "bootstrap" "DemoConfigTemplate" $configName) | nindent 10 }}
      infrastructureRef: {{- include "pool.ref" (list $ "infrastructure" "DemoMachineTemplate" $machineName) | nindent 8 }}
{{- end }}
