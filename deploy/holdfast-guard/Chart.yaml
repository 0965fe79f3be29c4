apiVersion: v2
name: holdfast-guard
description: Keeps the Cluster API templates that are still in use, under Flux, Argo CD and plain Helm
version: 0.1.0
appVersion: 0.1.0
