#!/usr/bin/env bash
# Fails if the library's public API breaks that of the release. `--prepare` only installs cargo-semver-checks.
set -euo pipefail

release=dfd804a
version=0.51.0

# Cargo calls this script in place of rustdoc for the doctests, and so names the dependencies that it has already built.
# Left to itself, cargo-semver-checks would compile them twice more.
if [[ -n ${SEMVER_WORK-} ]]; then
    [[ " $* " == *" --crate-name towtank "* ]] || exit 0
    arguments=(--crate-name towtank --crate-type lib)
    while (($#)); do
        case $1 in
        --edition=*) arguments+=("$1") ;;
        --extern | --cfg | -L) [[ $2 == towtank=* ]] || arguments+=("$1" "$2") ;;
        esac
        shift
    done
    document() {
        RUSTC_BOOTSTRAP=1 rustdoc "${arguments[@]}" "$1/harness/src/lib.rs" -o "$2" -Z unstable-options \
            --output-format=json --document-private-items --document-hidden-items --cap-lints=allow
    }
    # The release is read against today's dependencies.
    document "$SEMVER_WORK/release" "$SEMVER_WORK/release" &
    document . "$SEMVER_WORK/current"
    wait $!
    exit
fi

cd "$(dirname "$0")/.."
tools=$PWD/target/ci
work=$tools/semver
PATH=$tools/bin:$PATH

if ! git cat-file -e "$release^{commit}" 2>/dev/null; then
    echo "SKIPPED: the semver check, as this checkout lacks the release's commit $release"
    exit
fi

if [[ $(cargo-semver-checks --version 2>/dev/null) != *" $version" ]]; then
    # Its own dev profile optimises every dependency, which costs far more than one run gains.
    env -u RUSTC_WORKSPACE_WRAPPER cargo install --quiet --locked --debug --no-default-features --root "$tools" \
        --config 'profile.dev.package."*".opt-level=0' --config 'profile.dev.package."*".debug-assertions=false' \
        --config profile.dev.debug=false --config profile.dev.incremental=false "cargo-semver-checks@$version"
fi
[[ ${1-} != --prepare ]] || exit 0

rm -rf "$work"
mkdir -p "$work/release"
git archive "$release" | tar -x -C "$work/release"
SEMVER_WORK=$work RUSTDOC=$PWD/tools/check-semver.sh cargo test --quiet --locked --workspace --doc

cargo-semver-checks semver-checks --release-type minor \
    --baseline-rustdoc "$work/release/towtank.json" --current-rustdoc "$work/current/towtank.json"
