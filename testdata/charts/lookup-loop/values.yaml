size: small
# False leaves the holding to a post-renderer.
loop: true
# More templates, for the benchmark.
spare: 0
