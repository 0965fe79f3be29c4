apiVersion: v2
name: partial-hash
version: 0.1.0
description: The hash covers the whole spec.
