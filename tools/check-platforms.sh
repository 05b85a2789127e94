#!/usr/bin/env bash
# Type-checks the workspace and its tests for macOS and Windows. Nothing is linked, so it needs no SDK.
# It is quickest after `cargo build --workspace --all-targets`.
#
# Usage: check-platforms.sh [TARGET...]
set -euo pipefail

cd "$(dirname "$0")/.."
work=$PWD/target/ci/platforms
(($#)) || set -- aarch64-apple-darwin x86_64-pc-windows-msvc
read -r _ version _ < <(rustc --version)
sysroot=$work/rust-$version
unset RUSTC_WORKSPACE_WRAPPER RUSTFLAGS

fetch() {
    micromamba create --quiet --yes --prefix "$sysroot/$1" --override-channels --channel conda-forge \
        --no-deps "$1=$version"
}

# A check reads only the standard library's metadata, which takes half a minute to make from its source.
check_std() {
    local library=$sysroot/rust-src/lib/rustlib/src/rust/library scratch=$sysroot/scratch
    if [[ ! -d $library ]] && ! fetch rust-src; then
        echo "found no standard library $version for $1: run \`rustup target add $1\`" >&2
        exit 1
    fi
    RUSTC_BOOTSTRAP=1 RUSTFLAGS="-Zforce-unstable-if-unmarked --cap-lints=allow" cargo check --quiet --locked \
        --manifest-path "$library/sysroot/Cargo.toml" --target "$1" --target-dir "$scratch"
    mkdir -p "$scratch/lib" "$(dirname "$2")"
    mv "$scratch/$1"/debug/deps/*.rmeta "$scratch/lib"
    mv "$scratch/lib" "$2"
    rm -rf "$scratch"
}

# Cargo locks its folder, and tests build in it meanwhile. A copy still has the build scripts and the macros.
if [[ ! -d $work/debug && -d target/debug/deps ]]; then
    rm -rf "$work/copy"
    mkdir -p "$work/copy/deps"
    cp -Rp target/debug/.fingerprint target/debug/build "$work/copy"
    find target/debug/deps -maxdepth 1 -name '*.*' ! -name '*.o' ! -name '*towtank*' ! -name '*k8s_openapi*' \
        -exec sh -c 'cp -p "$@" "$0"' "$work/copy/deps" {} +
    mv "$work/copy" "$work/debug"
fi

for target; do
    name=${target//-/_}
    # ring, zstd and stacker compile C, which a check never reads.
    export "CC_$name=$PWD/tools/empty-cc.sh" "AR_$name=$PWD/tools/empty-cc.sh"
    [[ ! -d $(rustc --print target-libdir --target "$target") ]] || continue
    root=$sysroot/rust-std-$target
    std=$root/lib/rustlib/$target/lib
    [[ -d $std ]] || fetch "rust-std-$target" &>/dev/null || check_std "$target" "$std"
    export "CARGO_TARGET_$(tr '[:lower:]' '[:upper:]' <<<"$name")_RUSTFLAGS=--sysroot=$root"
done

SDKROOT=${SDKROOT:-/} cargo check --locked --workspace --all-targets --keep-going --target-dir "$work" "${@/#/--target=}"
