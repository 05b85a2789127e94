name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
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
        version: ["1.31", "1.34", "1.37"]
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: Swatinem/rust-cache@v2
      - run: cargo run --locked -- run --backend k3s --kube-version ${{ matrix.version }}

  platforms:
    name: suite on ${{ matrix.os }}, Kubernetes ${{ matrix.version }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15]
        version: ["1.34", "1.36"]
        include:
          - {os: ubuntu-24.04, version: "1.37"}
          - {os: windows-2025, version: "1.36.2"}
    defaults:
      run: {shell: bash}
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: Swatinem/rust-cache@v2
      - run: cargo build --locked --workspace --bins
      # Nobody publishes a controller manager for Windows. WSL 1 runs the Linux one on the host's own loopback.
      - if: runner.os == 'Windows'
        uses: Vampire/setup-wsl@v6
        with: {distribution: Ubuntu-24.04, wsl-version: 1}
      - if: runner.os == 'Windows'
        name: Supply a controller manager
        env:
          URL: https://dl.k8s.io/release/v${{ matrix.version }}/bin/linux/amd64/kube-controller-manager
          MSYS_NO_PATHCONV: 1
        run: |
          cd "$RUNNER_TEMP"
          curl --fail --silent --show-error --location --output manager "$URL"
          echo "$(curl --fail --silent --show-error --location "$URL.sha256") *manager" | sha256sum --check
          wsl.exe --user root --exec install manager /usr/local/bin/kube-controller-manager
          printf '@wsl.exe --exec /usr/local/bin/kube-controller-manager %%*\r\n' >manager.cmd
          echo "TEST_ASSET_KUBE_CONTROLLER_MANAGER=$RUNNER_TEMP/manager.cmd" >>"$GITHUB_ENV"
      - run: target/debug/towtank run --backend local --kube-version ${{ matrix.version }}

  binaries:
    name: binary for ${{ matrix.name }}
    if: github.ref_type == 'tag'
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      matrix:
        include:
          # The older Ubuntu, as a binary needs the glibc that it was built with.
          - {name: linux-amd64, os: ubuntu-22.04, target: x86_64-unknown-linux-gnu}
          - {name: linux-arm64, os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu}
          - {name: darwin-arm64, os: macos-15, target: aarch64-apple-darwin}
          - {name: darwin-amd64, os: macos-15-intel, target: x86_64-apple-darwin}
          - {name: windows-amd64, os: windows-2025, target: x86_64-pc-windows-msvc, exe: .exe}
    defaults:
      run: {shell: bash}
    env:
      CARGO_PROFILE_RELEASE_STRIP: symbols
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -Ctarget-feature=+crt-static
      NAME: ${{ matrix.name }}
      PROGRAM: towtank${{ matrix.exe }}
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: cargo build --locked --release --package towtank-cli --target "$TARGET"
      - name: Check its version against the tag, and pack it
        run: |
          cp "target/$TARGET/release/$PROGRAM" .
          test "$("./$PROGRAM" --version)" = "towtank ${GITHUB_REF_NAME#v}"
          tar -czf "towtank-$NAME.tar.gz" "$PROGRAM" LICENSE
      - uses: actions/upload-artifact@v4
        with:
          name: towtank-${{ matrix.name }}
          path: towtank-*.tar.gz
          if-no-files-found: error

  release:
    needs: [checks, k3s, platforms, binaries]
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: {pattern: towtank-*, merge-multiple: true}
      - run: sha256sum towtank-*.tar.gz >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes towtank-*.tar.gz SHA256SUMS
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
