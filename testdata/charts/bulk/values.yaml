documents: 2
# Lines of 64 bytes in each.
lines: 2
