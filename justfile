# List the tasks
default:
    @just --list

# Run the shipped suite, or the tests that the arguments select
[positional-arguments]
run *arguments:
    cargo run -- run "$@"

# Run every test that needs nothing but Rust
test:
    cargo test

# Check formatting and lints
lint:
    cargo fmt --check
    cargo clippy --workspace --all-targets -- --deny warnings

# Run everything that a change must pass
ci:
    .ci/run

# Run the suite on every pinned Kubernetes version, against the same snapshots
matrix:
    for version in 1.31 1.32 1.33 1.34; do cargo run -- run --kube-version "$version" || exit; done

# Build towtank-k3s-stand-in:latest from the cached servers
k3s-stand-in:
    tools/k3s-stand-in/build.sh

# Rerun the suite with a fault at each of the operator's writes
[positional-arguments]
explore *arguments:
    cargo run -- explore "$@"

# Mutate the operator's MNNVL decisions, with only the scenarios as tests; needs cargo-mutants
[positional-arguments]
mutants *arguments:
    cargo build --workspace --bins
    TOWTANK="$PWD/target/debug/towtank" CARGO="$PWD/tools/mutants-cargo.sh" cargo-mutants mutants --in-place --workspace \
        --timeout 600 --output target --file operator/src/mnnvl/plan.rs --file operator/src/mnnvl/admit.rs "$@"

# Time towtank against the stock way of starting a control plane
[positional-arguments]
bench *arguments:
    python3 -B tools/bench/bench.py "$@"
