# v1beta1 or v1beta2.
api: v1beta2
# MachineDeployments, by name.
pools:
  md0: {}
# The machine size and the bootstrap command of everything below.
size: small
boot: join
controlPlane: false
# A MachinePool, with a bootstrap config and a Secret of its own.
machinePool: false
# False names templates after their pool alone.
hashNames: true
keep: false
# Makes the upgrade fail "before", "during" or "after" Helm applies the pools.
failAt: ""
# More documents, as text.
extra: []
