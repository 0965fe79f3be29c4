machines:
  enabled: false
