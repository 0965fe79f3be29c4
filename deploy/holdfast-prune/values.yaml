# A released chart names the released image. In a checkout, build deploy/Dockerfile and name it here.
image: helm-holdfast:0.1.0
imagePullSecrets: []
schedule: "17 * * * *"

# The namespaces to prune, each with a CronJob and a Role of its own. Empty means the namespace
# that this chart is installed in.
namespaces: []
# One CronJob for every namespace instead. It can then read every release record in the cluster.
allNamespaces: false

# False only lists what would be deleted, and grants no right to delete.
confirm: true
minAge: 1h
includeKept: false
# More arguments for `prune`, such as [--kind, TalosConfigTemplate, --owner-kind, KamajiControlPlane].
extraArgs: []

# How Helm stores its releases: secret, configmap, or none where there are no releases (Argo CD).
driver: secret
# Where the records are, if not beside the release (Flux's storageNamespace).
storageNamespace: ""

# Every kind of these groups is read, since any may hold a template. A group that the cluster
# serves and this list lacks stops the run, with a message that names it.
holderGroups:
  - cluster.x-k8s.io
  - addons.cluster.x-k8s.io
  - bootstrap.cluster.x-k8s.io
  - controlplane.cluster.x-k8s.io
  - infrastructure.cluster.x-k8s.io
  - clusterctl.cluster.x-k8s.io
  - ipam.cluster.x-k8s.io
  - operator.cluster.x-k8s.io
  - runtime.cluster.x-k8s.io

# The only resources that may be deleted, and made again if one gains a holder. Add your provider's.
templates:
  bootstrap.cluster.x-k8s.io:
    - eksconfigtemplates
    - k0sworkerconfigtemplates
    - kubeadmconfigtemplates
    - rke2configtemplates
    - talosconfigtemplates
  controlplane.cluster.x-k8s.io:
    - kubeadmcontrolplanetemplates
  infrastructure.cluster.x-k8s.io:
    - awsmachinetemplates
    - azuremachinetemplates
    - dockermachinetemplates
    - gcpmachinetemplates
    - hcloudmachinetemplates
    - kubevirtmachinetemplates
    - metal3datatemplates
    - metal3machinetemplates
    - openstackmachinetemplates
    - proxmoxmachinetemplates
    - vspheremachinetemplates

resources:
  requests: {cpu: 10m, memory: 32Mi}
  limits: {memory: 512Mi}
