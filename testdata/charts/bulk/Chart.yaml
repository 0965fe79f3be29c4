apiVersion: v2
name: bulk
description: A large render with one template in it, for the benchmark
version: 0.1.0
