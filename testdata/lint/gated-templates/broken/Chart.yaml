apiVersion: v2
name: gated-templates
version: 0.1.0
description: A switch turns the templates off and leaves the pools.
