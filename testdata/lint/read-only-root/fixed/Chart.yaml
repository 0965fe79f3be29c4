apiVersion: v2
name: read-only-root
version: 0.1.0
description: The script needs no file.
