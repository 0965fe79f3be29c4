talos: v1.10
nodeGroups:
  big:
    image: kindest/node:v1.33.1
    timeout: 5m
