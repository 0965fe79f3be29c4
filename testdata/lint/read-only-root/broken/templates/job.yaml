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
          cat > /tmp/object.yaml <<YAML{{/* expect: error readonly-rootfs-write */}}
          apiVersion: v1
          kind: ConfigMap
          metadata:
            name: joined
          YAML
          kubectl apply -f /tmp/object.yaml
