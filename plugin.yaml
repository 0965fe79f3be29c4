# The legacy format is the only one that both Helm 3 and Helm 4 load. On Helm 4 the install hook
# adds the post-renderer as a second plugin, since one plugin cannot be both.
name: holdfast
version: 0.1.0
usage: keep the Cluster API templates that are still in use
description: Keeps the Cluster API templates that something live still references, and lets go of the rest.
command: $HELM_PLUGIN_DIR/bin/helm-holdfast
hooks:
  install: sh "$HELM_PLUGIN_DIR/hack/plugin-hook"
  update: sh "$HELM_PLUGIN_DIR/hack/plugin-hook"
  # Inline, because Helm has removed this folder by the time it runs.
  delete: rm -rf "$(dirname "$HELM_PLUGIN_DIR")/holdfast.post-renderer"
