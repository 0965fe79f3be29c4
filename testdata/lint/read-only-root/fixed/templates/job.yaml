apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $.Release.Name }}-bootstrap
spec:
  template:
    spec:
      restartPolicy: OnFailure
      containers:
      - name: apply
        image: kubectl
        securityContext:
          readOnlyRootFilesystem: true
        command: [sh, -ec]
        args:
        - |
          kubectl apply -f - <<YAML
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: joined
          YAML
