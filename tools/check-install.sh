#!/usr/bin/env bash
# Uses towtank from outside the checkout, as a user would.
#
#   git      (the default) installs the command from a git URL, and tests a new crate that depends on that URL
#   package  does both with the crates that `cargo package` makes
#   lean     tests the new crate with default features off and the latest k8s-openapi version
#
# It takes the tracked files as they are now. To reuse compiled dependencies, every build gets the workspace's
# target folder, profile and lock file.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
repository=$work/towtank-check-$$
# Cargo keeps its own copies of a git dependency.
trap 'rm -rf "$work" "${CARGO_HOME:-$HOME/.cargo}"/git/{db,checkouts}/"towtank-check-$$"-*' EXIT

export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
unset TOWTANK_UPDATE TOWTANK_TARGET
awk '/^\[/ { wanted = /^\[profile\./ } wanted' "$root/Cargo.toml" >"$work/profile.toml"
profile=(--config "$work/profile.toml")

fail() {
    echo "check-install: $*" >&2
    exit 1
}

make_repository() {
    mkdir "$repository"
    (cd "$root" && git ls-files -z | tar --null --files-from=- -cf -) | tar -xf - -C "$repository"
    git -C "$repository" init --quiet
    git -C "$repository" add --all --force
    git -C "$repository" -c user.name=check -c user.email=check@example.invalid -c commit.gpgsign=false \
        commit --quiet --message 'The tracked files'
}

# Two cases, of which one must fail.
check_command() {
    mkdir -p "$work/suite/scenarios"
    cat >"$work/suite/scenarios/stored.yaml" <<'YAML'
timeout: 2s
cases:
  right: {wanted: a}
  wrong: {wanted: b}
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: demo}, data: {key: a}}
  - expect: configmap/demo
    match: {data: {key: "${{ case.wanted }}"}}
YAML
    local status=0
    (cd "$work/suite" && "$work/installed/bin/towtank" run) >"$work/run.log" || status=$?
    cat "$work/run.log"
    [[ $status == 1 ]] || fail "the installed command exited with $status, not 1"
    grep -q '^ok  *stored::right' "$work/run.log" || fail "the installed command did not pass stored::right"
    grep -q '^FAILED stored::wrong' "$work/run.log" || fail "the installed command did not fail stored::wrong"
}

# $1: the keys of the towtank dependency. $2: the version feature of k8s-openapi.
check_crate() {
    local crate=$work/gadgets
    mkdir -p "$crate"/{src,tests,scenarios}
    cp "$root/Cargo.lock" "$crate"
    cp "$root/tests/rust_api/gadget.rs" "$crate/src/lib.rs"
    cp "$root/tests/scenarios.rs" "$crate/tests"
    # The features are those of the workspace's own operator, whose dependencies are already compiled.
    cat >"$crate/Cargo.toml" <<TOML
[package]
name = "gadgets"
edition = "2024"

[lib]
test = false
doctest = false

[dependencies]
futures = { version = "0.3", default-features = false }
k8s-openapi = { version = "0.29", features = ["$2"] }
kube = { version = "5", features = ["admission", "derive", "jsonpatch", "runtime", "unstable-runtime"] }
schemars = "1"
serde = "1"
serde_json = "1"
tokio = { version = "1", features = ["macros", "rt", "time"] }
tracing-subscriber = { version = "0.3", default-features = false, features = ["env-filter", "fmt"] }

[dev-dependencies]
towtank = { $1 }

[[test]]
name = "scenarios"
harness = false

[workspace]
TOML
    cat >"$crate/tests/api.rs" <<'RUST'
#[tokio::test]
async fn a_gadget_gets_its_config_map() -> towtank::Result {
    let env = towtank::Environment::builder()
        .crd::<gadgets::Gadget>()
        .object(&gadgets::webhook())
        .controller(gadgets::run)
        .admission("/validate", gadgets::validate)
        .start()?;
    let ns = env.namespace().await?;
    assert!(ns.api().create(&Default::default(), &gadgets::gadget("plain", 101)).await.is_err());
    ns.api().create(&Default::default(), &gadgets::gadget("plain", 7)).await?;
    ns.snapshot("made", &["configmaps"]).keep("data").await
}
RUST
    cat >"$crate/scenarios/stored.yaml" <<'YAML'
steps:
  - apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: demo}}
  - expect: configmap/demo
YAML
    (cd "$crate" && TOWTANK_UPDATE=1 cargo test "${profile[@]}" --test api)
    grep -q "size: '7'" "$crate/tests/snapshots/api/made.snap" || fail "the snapshot is not in the new crate"
    (cd "$crate" && cargo test "${profile[@]}") | tee "$work/test.log"
    [[ $(grep -c '^test result: ok. 1 passed' "$work/test.log") == 2 ]] || fail "the new crate did not run both tests"
}

check_git() {
    cargo install --git "file://$repository" towtank-cli --locked --debug --root "$work/installed"
    check_command
    check_crate "git = 'file://$repository'" earliest
}

check_package() {
    (cd "$repository" &&
        cargo package "${profile[@]}" --locked --package={towtank-clock,towtank,towtank-cli} --features k8s-openapi/earliest)
    local name version
    version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$root/Cargo.toml")
    for name in towtank-clock towtank towtank-cli; do
        mkdir "$work/$name"
        tar -xzf "$CARGO_TARGET_DIR/package/$name-$version.crate" --strip-components=1 -C "$work/$name"
        cmp "$root/LICENSE" "$work/$name/LICENSE"
        [[ $name == towtank-clock ]] || cmp "$root/README.md" "$work/$name/README.md"
    done
    # The packaged command asks the registry for the library, which is not there before a release.
    local patch=(--config "patch.crates-io.towtank.path='$work/towtank'")
    printf '[patch.crates-io]\ntowtank-clock.path = "%s"\n' "$work/towtank-clock" >>"$work/profile.toml"
    (cd "$work/towtank-cli" && cargo metadata "${profile[@]}" "${patch[@]}" --format-version 1 >/dev/null)
    cargo install "${profile[@]}" "${patch[@]}" --path "$work/towtank-cli" --locked --debug --root "$work/installed"
    check_command
    check_crate "path = '$work/towtank'" earliest
}

check_lean() {
    if [[ -z ${KUBEBUILDER_ASSETS:-} ]]; then
        local cache=${TOWTANK_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/towtank} etcd program
        export KUBEBUILDER_ASSETS=$work/assets
        mkdir "$KUBEBUILDER_ASSETS"
        etcd=$(printf '%s\n' "$cache"/*etcd-*/etcd | head -n 1)
        # In order of version, so the newest stays.
        for program in "$etcd" "$cache"/kubernetes-server-*/kube-{apiserver,controller-manager}; do
            [[ -x $program ]] || fail "set KUBEBUILDER_ASSETS, or run any test first to download the control plane"
            ln -sf "$program" "$KUBEBUILDER_ASSETS"
        done
    fi
    export TOWTANK_CACHE_DIR=$work/empty-cache
    check_crate "git = 'file://$repository', default-features = false" latest
}

make_repository
cd "$work"
case ${1:-git} in
git) check_git ;;
package) check_package ;;
lean) check_lean ;;
*) fail "usage: $0 [git|package|lean]" ;;
esac
echo "check-install: ${1:-git} passed"
