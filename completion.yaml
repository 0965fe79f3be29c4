name: holdfast
commands:
  - name: upgrade
    flags: [allow-drop-all, hold-all, hash-names, log-file, config, request-timeout]
  - name: rollback
    flags: [allow-drop-all, hold-all, hash-names, log-file, config, request-timeout]
  - name: diff
    flags: [allow-drop-all, hold-all, hash-names, log-file, config, request-timeout]
  - name: lint
    flags: [values, set, fixtures, against, release, strict, output, max-renders, config]
  - name: explain
    validArgs: [helper-bypass, dangling-template-ref, drops-all-templates, stale-template-name, unstable-template-name, readonly-rootfs-write, templates-never-pruned, render-failed]
  - name: status
    flags: [all-namespaces, live, output, storage-namespace, config, request-timeout]
  - name: prune
    flags: [all-namespaces, confirm, min-age, wait, include-kept, backup, kind, selector, owner-kind, output, storage-namespace, config, request-timeout]
  - name: restore
    flags: [live, storage-namespace, config, request-timeout]
  - name: completion
    validArgs: [bash, elvish, fish, powershell, zsh]
  - name: post-render
    flags: [release, live, allow-drop-all, hold-all, hash-names, log-file, config, request-timeout, errors-as-yaml]
