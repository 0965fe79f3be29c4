name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  package:
    strategy:
      matrix:
        # The oldest Linux runners, so that the binary runs on older C libraries too.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - name: The tag is the plugin's version
        run: 'grep -qxF "version: ${GITHUB_REF_NAME#v}" plugin.yaml'
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - run: hack/package
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist/*
  publish:
    needs: package
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum --check ./*.sha256
      - run: gh release create "$GITHUB_REF_NAME" ./*.tgz ./*.sha256 --repo "$GITHUB_REPOSITORY" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
