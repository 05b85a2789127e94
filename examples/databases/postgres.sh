#!/bin/sh
# Starts an empty PostgreSQL in the folder $1, on the port $2 of loopback.
set -eu

# PostgreSQL refuses to run as root. And a server that is killed leaves its shared memory, unless that has a namespace.
if [ "${3-}" != inside ]; then
    exec unshare --map-user=65534 --map-group=65534 --ipc "$0" "$1" "$2" inside
fi
initdb --pgdata "$1/data" --username admin --auth trust --no-sync --no-locale
exec postgres -D "$1/data" -h 127.0.0.1 -p "$2" -k '' -F -c dynamic_shared_memory_type=mmap
