# CONTRIBUTING.md lists the secrets and variables that this needs.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
defaults:
  run:
    # Named, it has pipefail.
    shell: bash
jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: The tag is the plugin's version
        run: 'grep -qxF "version: ${GITHUB_REF_NAME#v}" plugin.yaml'
      - name: The repository is set up to publish
        env:
          REGISTRY: ${{ vars.REGISTRY }}
          SIGNING_KEY: ${{ secrets.SIGNING_KEY != '' || '' }}
        run: ': "${REGISTRY:?set this repository variable}" "${SIGNING_KEY:?set this secret}"'
      - uses: EmbarkStudios/cargo-deny-action@v2

  linux:
    needs: check
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, arch: amd64}
          - {runner: ubuntu-24.04-arm, arch: arm64}
    runs-on: ${{ matrix.runner }}
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v4
      - run: docker build -f deploy/Dockerfile -t "helm-holdfast:$ARCH" .
      - name: The binary works in an image with no C library
        run: |
          docker run --rm -i -v "$PWD/testdata/example:/example:ro" "helm-holdfast:$ARCH" \
            --release pool -n tenant --live /example/live.yaml <testdata/example/render.yaml |
            grep -F '# holdfast: held'
      - run: |
          docker cp "$(docker create "helm-holdfast:$ARCH"):/usr/local/bin/helm-holdfast" "$RUNNER_TEMP/"
          hack/package "$RUNNER_TEMP/helm-holdfast"
          docker save --output "dist/image-$ARCH.tar" "helm-holdfast:$ARCH"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist/*

  macos:
    needs: check
    strategy:
      matrix:
        runner: [macos-15-intel, macos-15]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - run: hack/package && target/release/helm-holdfast --version
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist/*

  publish:
    needs: [linux, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      REGISTRY: ${{ vars.REGISTRY }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Get Helm 4
        run: |
          bin=$(hack/tools helm4)
          ln -s helm4 "$bin/helm" && echo "$bin" >>"$GITHUB_PATH"
      - run: (cd dist && sha256sum --check ./*.sha256) && hack/package-charts "$REGISTRY/helm-holdfast"
      - name: Sign
        env:
          SIGNING_KEY: ${{ secrets.SIGNING_KEY }}
        run: |
          GNUPGHOME=$(mktemp -d) && export GNUPGHOME
          trap 'gpgconf --kill gpg-agent; rm -rf "$GNUPGHOME"' EXIT
          gpg --batch --import <<<"$SIGNING_KEY"
          key=$(gpg --list-secret-keys --with-colons | awk -F: '$1 == "fpr" && !seen++ { print $10 }')
          hack/sign "$key" dist/*.tgz
          gpg --export "$key" >dist/helm-holdfast.gpg
          echo "Signed with the key \`$key\`." >"$RUNNER_TEMP/notes"
      - name: Helm verifies what was signed
        run: |
          helm plugin install --keyring dist/helm-holdfast.gpg dist/helm-holdfast-*-linux-amd64.tgz
          for chart in dist/holdfast-*.tgz; do helm verify --keyring dist/helm-holdfast.gpg "$chart"; done
      - name: Push the image and the charts
        env:
          USERNAME: ${{ vars.REGISTRY_USER || github.actor }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD || github.token }}
        run: |
          docker login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
          helm registry login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
          image=$REGISTRY/helm-holdfast:${GITHUB_REF_NAME#v}
          for arch in amd64 arm64; do
            docker load --input "dist/image-$arch.tar"
            docker tag "helm-holdfast:$arch" "$image-$arch"
            docker push "$image-$arch"
          done
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
          for chart in dist/holdfast-*.tgz; do helm push "$chart" "oci://$REGISTRY/charts"; done
      - run: gh release create "$GITHUB_REF_NAME" dist/*.{tgz,sha256,prov,gpg} --notes-file "$RUNNER_TEMP/notes" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
