apiVersion: v2
name: truncated-hash
version: 0.1.0
description: The prefix is cut, and the hash never.
