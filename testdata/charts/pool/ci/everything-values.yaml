api: v1beta1
controlPlane: true
machinePool: true
pools:
  md1: {}
