apiVersion: v2
name: pool
description: Node pools on a made-up provider, with each template named after a hash of its spec
version: 0.1.0
