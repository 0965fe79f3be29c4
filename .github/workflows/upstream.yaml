# What other projects' releases can break: advisories against the dependencies, and Helm's versions.
name: upstream
on:
  schedule:
    - cron: "23 5 * * 1"
  pull_request:
    paths: [Cargo.lock, deny.toml, hack/helms, "src/helm/**"]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  deny:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: EmbarkStudios/cargo-deny-action@v2
  helms:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install stable --profile minimal && rustup default stable
      - run: hack/helms
