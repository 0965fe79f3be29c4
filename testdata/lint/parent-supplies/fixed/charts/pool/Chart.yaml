apiVersion: v2
name: pool
version: 0.1.0
