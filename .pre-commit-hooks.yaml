# Both need helm on PATH. Give the charts to lint in `args`.
- id: holdfast-lint
  name: holdfast lint
  description: Check Helm charts for every way that a node pool loses its template.
  entry: helm-holdfast lint
  args: [.]
  language: rust
  pass_filenames: false
  files: '\.(ya?ml|tpl|json|sh|txt|tgz)$'
- id: holdfast-lint-plugin
  name: holdfast lint
  description: The same, with the installed Helm plugin instead of a build from source.
  entry: helm holdfast lint
  args: [.]
  language: system
  pass_filenames: false
  files: '\.(ya?ml|tpl|json|sh|txt|tgz)$'
