#!/usr/bin/env bash
# Fails if the library's public API breaks that of the release. Cheapest after clippy, whose checked dependencies it uses.
set -euo pipefail

release=dfd804a
version=0.51.0

# Cargo calls this script in place of rustdoc. Set for cargo itself, RUSTC_BOOTSTRAP would rebuild most dependencies.
if [[ -n ${SEMVER_OUTPUT-} ]]; then
    [[ " $* " == *" --crate-name towtank "* ]] || exit 0
    arguments=()
    while (($#)); do
        case $1 in
        -o) shift ;;
        harness/src/lib.rs | --emit=*) ;;
        *) arguments+=("$1") ;;
        esac
        shift
    done
    document() {
        RUSTC_BOOTSTRAP=1 rustdoc "${arguments[@]}" "$1/harness/src/lib.rs" -o "$2" -Z unstable-options \
            --output-format=json --document-private-items --document-hidden-items --cap-lints=allow
    }
    # The release compiles against today's dependencies, unless one has been dropped or has changed too much.
    if [[ -n ${SEMVER_RELEASE-} ]]; then
        document "$SEMVER_RELEASE" "$SEMVER_RELEASE" 2>/dev/null &
    fi
    document . "$SEMVER_OUTPUT"
    wait
    exit
fi

cd "$(dirname "$0")/.."
root=$PWD
tools=$root/target/ci
work=$tools/semver
PATH=$tools/bin:$PATH

if ! git cat-file -e "$release^{commit}" 2>/dev/null; then
    echo "SKIPPED: the semver check, as this checkout lacks the release's commit $release"
    exit
fi

if [[ $(cargo-semver-checks --version 2>/dev/null) != *" $version" ]]; then
    # Its own dev profile optimises every dependency, which costs far more than one run gains.
    cargo install --quiet --locked --debug --no-default-features --root "$tools" "cargo-semver-checks@$version" \
        --config 'profile.dev.package."*".opt-level=0' --config 'profile.dev.package."*".debug-assertions=false' \
        --config profile.dev.debug=false --config profile.dev.incremental=false
fi

rm -rf "$work"
mkdir -p "$work/release"
git archive "$release" | tar -x -C "$work/release"

# `--workspace --examples` gives the dependencies the features that they have under `clippy --workspace --all-targets`.
export RUSTDOC=$root/tools/check-semver.sh
SEMVER_OUTPUT=$work/current SEMVER_RELEASE=$work/release cargo doc --quiet --locked --no-deps --workspace --lib --examples

if [[ ! -f $work/release/towtank.json ]]; then
    echo "note: the release does not compile against today's dependencies, so its own are checked too"
    (
        export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
        cd "$work/release"
        # Under the same version, cargo would take the release's artefacts for those of the working tree.
        sed -i.orig -E '/^(version|towtank) = /s/(version = "[0-9.]+)"/\1-release"/' Cargo.toml
        SEMVER_OUTPUT=$PWD cargo doc --quiet --no-deps --workspace --lib --examples
    )
fi

cargo-semver-checks semver-checks --release-type minor \
    --baseline-rustdoc "$work/release/towtank.json" --current-rustdoc "$work/current/towtank.json"
