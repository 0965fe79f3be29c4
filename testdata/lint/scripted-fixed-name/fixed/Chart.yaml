apiVersion: v2
name: scripted-fixed-name
version: 0.1.0
description: The name in the script ends in a hash.
