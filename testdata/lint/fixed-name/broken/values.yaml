image: kindest/node:v1.33.1
timeout: 5m
