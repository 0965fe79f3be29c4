apiVersion: v2
name: default-pool
version: 0.1.0
description: The Job loops over the helper's result.
