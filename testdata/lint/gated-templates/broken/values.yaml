machines:
  enabled: true
pools:
- name: md0
  image: kindest/node:v1.33.1
  timeout: 5m
