apiVersion: v2
name: kept
version: 0.1.0
description: Every template is marked keep, so they pile up.
