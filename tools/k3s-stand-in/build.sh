#!/usr/bin/env bash
# Builds towtank-k3s-stand-in:latest without pulling anything: the servers that the local backend has cached,
# and this machine's bash, curl and openssl for the entry point.
#
# Usage: build.sh [MINOR]    such as 1.33; 1.34 by default
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
version=${1:-1.34}
cache=${TOWTANK_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/towtank}

context=$(mktemp -d)
trap 'rm -rf "$context"' EXIT
root=$context/root
mkdir -p "$root/bin" "$root/tmp"

# Copies a program to /bin, and its libraries to where it looks for them.
add() {
    cp "$1" "$root/bin/"
    { ldd "$1" 2>/dev/null || true; } | { grep -o '/[^ ]*' || true; } | while read -r library; do
        [[ -e $root$library ]] || install -D "$library" "$root$library"
    done
}

etcd=$(printf '%s\n' "$cache"/*etcd-*/etcd | head -n 1)
for server in "$etcd" "$cache/kubernetes-server-$version".*_[0-9]/kube-{apiserver,controller-manager}; do
    if [[ ! -f $server ]]; then
        echo "$server is missing: \`towtank run --backend local --kube-version $version\` downloads it" >&2
        exit 1
    fi
    add "$server"
done
for tool in bash base64 cat curl mkdir openssl sleep; do
    add "$(type -P "$tool")"
done
install -m 755 "$here/k3s" "$root/bin/k3s"
cp "$here/Dockerfile" "$context/"

docker build --quiet --tag towtank-k3s-stand-in:latest "$context"
