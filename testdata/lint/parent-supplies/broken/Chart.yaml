apiVersion: v2
name: parent-supplies
version: 0.1.0
description: A subchart on its own, whose template a parent would supply.
