apiVersion: v2
name: default-pool
version: 0.1.0
description: The Job loops over the raw values, so the helper's default pool gets no bootstrap template.
