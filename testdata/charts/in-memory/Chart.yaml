apiVersion: v2
name: in-memory
description: A whole cluster on Cluster API's in-memory provider, for hack/e2e.
version: 0.1.0
