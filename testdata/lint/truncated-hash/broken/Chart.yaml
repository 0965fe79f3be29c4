apiVersion: v2
name: truncated-hash
version: 0.1.0
description: A long prefix pushes the hash past trunc.
