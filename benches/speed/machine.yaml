virtualMachine:
  readiness:
    probe: ssh
  metadata:
    labels:
      cluster.x-k8s.io/deployment-name: pool
      example.com/role: worker
  runPolicy: Always
  shape:
    family: general-purpose
    generation: 7
  instance:
    metadata:
      labels:
        cluster.x-k8s.io/deployment-name: pool
        example.com/role: worker
    onEviction: Migrate
    hardware:
      devices:
        multiqueue: true
        disks:
          - name: root
            attachment:
              bus: virtio
              slot: "0000:05:00.0"
          - name: scratch
            attachment:
              bus: virtio
              slot: "0000:06:00.0"
        ports:
          - name: primary
            bridged: {}
    storage:
      - name: root
        fromImage:
          image: images.example.com/node:v1.34.3@sha256:0f3c1b9a7d5e42c68b0a91d7e3f5264c8a1b7d90e2f4c6a83b5d7091e3c5a7b9
      - name: scratch
        blank:
          capacity: 40Gi
    links:
      - name: primary
        podNetwork: {}
