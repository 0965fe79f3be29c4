size: small
# False leaves the holding to a post-renderer.
loop: true
# More templates, for the benchmark.
spare: 0
# More of their spec, as YAML text.
machine: ""
# The loop ignores the kind that a MachineSet references, which makes it cheaper.
namesOnly: false
