apiVersion: v2
name: parent-supplies
version: 0.1.0
description: The parent supplies the template of its subchart.
