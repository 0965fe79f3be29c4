apiVersion: v2
name: fixed-file-name
version: 0.1.0
