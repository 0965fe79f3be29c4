apiVersion: v2
name: fixed-name
version: 0.1.0
description: The template keeps its name whatever its spec.
