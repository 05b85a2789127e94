#!/bin/sh
# Runs in a mount namespace of its own. Shows the files in $1 as a Pod's service account, and then runs the command
# after $2 and $3, the ids that it is to have. Everything else under /var/run stays within reach.
set -eu
files=$1 user=$2 group=$3
shift 3
(
    run=$(readlink -f /var/run)
    mkdir -p "$files/run"
    mount -n -t tmpfs -o mode=755 tmpfs "$files/run"
    cd "$files/run"
    mkdir .host
    mount -n --rbind "$run" .host
    find .host -mindepth 1 -maxdepth 1 ! -name secrets -exec ln -s -t . {} +
    mkdir -p secrets/kubernetes.io/serviceaccount
    if [ -x .host/secrets ] && [ -r .host/secrets ]; then
        (cd secrets && find ../.host/secrets/ -mindepth 1 -maxdepth 1 ! -name kubernetes.io -exec ln -s -t . {} +)
    fi
    cp "$files/token" "$files/ca.crt" "$files/namespace" secrets/kubernetes.io/serviceaccount
    mount -n --rbind "$files/run" "$run"
)
# Mounting needed the ids of root. The command gets the user's own back.
[ "$(id -u)" = "$user" ] || set -- unshare --map-user="$user" --map-group="$group" -- "$@"
exec "$@"
