# What the chart renders now that the machine size is "large".
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DemoMachineTemplate
metadata: {name: pool-large}
spec: {template: {spec: {size: large}}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: pool}
spec: {template: {spec: {infrastructureRef: {kind: DemoMachineTemplate, name: pool-large}}}}
