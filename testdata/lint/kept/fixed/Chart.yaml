apiVersion: v2
name: kept
version: 0.1.0
description: The post-renderer holds what is in use.
