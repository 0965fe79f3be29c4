apiVersion: v2
name: fixed-name
version: 0.1.0
description: The name ends in a hash of the spec.
