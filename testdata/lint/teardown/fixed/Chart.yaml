apiVersion: v2
name: teardown
version: 0.1.0
