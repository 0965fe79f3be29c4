apiVersion: v2
name: versioned-name
version: 0.1.0
description: The name follows the spec alone.
