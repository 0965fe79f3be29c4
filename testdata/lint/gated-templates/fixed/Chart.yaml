apiVersion: v2
name: gated-templates
version: 0.1.0
description: Templates and pools come and go together.
