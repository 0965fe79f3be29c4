apiVersion: v2
name: versioned-name
version: 0.1.0
description: Each chart version replaces every node.
