# The cluster before the upgrade, as `kubectl get … -o yaml` prints it. Three machines run from
# pool-medium; nothing uses pool-small any more.
apiVersion: v1
kind: List
items:
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: DemoMachineTemplate
  metadata:
    name: pool-small
    namespace: tenant
    annotations: {meta.helm.sh/release-name: pool, meta.helm.sh/release-namespace: tenant}
  spec: {template: {spec: {size: small}}}
- apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
  kind: DemoMachineTemplate
  metadata:
    name: pool-medium
    namespace: tenant
    annotations: {meta.helm.sh/release-name: pool, meta.helm.sh/release-namespace: tenant}
  spec: {template: {spec: {size: medium}}}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineDeployment
  metadata:
    name: pool
    namespace: tenant
    annotations: {meta.helm.sh/release-name: pool, meta.helm.sh/release-namespace: tenant}
  spec: {replicas: 3, template: {spec: {infrastructureRef: {kind: DemoMachineTemplate, name: pool-medium}}}}
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachineSet
  metadata:
    name: pool-x7k2p
    namespace: tenant
    labels: {cluster.x-k8s.io/deployment-name: pool}
  spec: {replicas: 3, template: {spec: {infrastructureRef: {kind: DemoMachineTemplate, name: pool-medium}}}}
