apiVersion: v2
name: scripted-fixed-name
version: 0.1.0
description: A Job applies a template under a fixed name.
