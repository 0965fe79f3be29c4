apiVersion: v2
name: lookup-loop
description: One pool that keeps its old templates with a nested lookup loop, as charts do without holdfast
version: 0.1.0
