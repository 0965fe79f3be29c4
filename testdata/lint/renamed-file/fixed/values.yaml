registry: registry.example
