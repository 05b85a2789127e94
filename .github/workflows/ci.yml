name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  CARGO_TERM_COLOR: always
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        # The semver check needs the release's commit.
        with: {fetch-depth: 0}
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - uses: Swatinem/rust-cache@v2
      - uses: actions/cache@v4
        with:
          path: ~/.cache/towtank
          key: control-plane-${{ hashFiles('harness/src/cluster/releases.rs') }}
      - uses: actions/setup-go@v5
        with:
          go-version-file: examples/kubebuilder/go.mod
          cache-dependency-path: examples/kubebuilder/go.sum
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: "17"
      - uses: mamba-org/setup-micromamba@v2
      # The tests that change user or network namespace need root.
      - run: sudo --preserve-env env "PATH=$PATH" "HOME=$HOME" .ci/run --full
      - name: Hand the caches back to the runner's user
        run: sudo chown -R "$USER" . ~/.cargo ~/.cache

  k3s:
    name: suite on rancher/k3s ${{ matrix.version }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        version: ["1.31", "1.34"]
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: Swatinem/rust-cache@v2
      - run: cargo run --locked -- run --backend k3s --kube-version ${{ matrix.version }}

  platforms:
    name: compiles on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install ${{ env.RUSTUP_TOOLCHAIN }} --profile minimal
      - uses: Swatinem/rust-cache@v2
      - run: cargo check --locked --workspace
