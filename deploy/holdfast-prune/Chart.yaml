apiVersion: v2
name: holdfast-prune
description: Runs `helm-holdfast prune` on a schedule, for clusters whose releases get no post-renderer
version: 0.1.0
appVersion: 0.1.0
