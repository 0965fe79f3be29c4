apiVersion: v2
name: renamed-file
version: 0.1.0
