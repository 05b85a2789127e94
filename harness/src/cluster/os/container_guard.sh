#!/bin/sh
# Removes the containers named on standard input once that closes, which it does when towtank dies.
trap '' HUP INT QUIT TERM
while read -r name; do set -- "$@" "$name"; done

# testcontainers knows nothing of the docker command's contexts.
if [ -z "${DOCKER_HOST-}" ] && [ -S /var/run/docker.sock ]; then
    export DOCKER_HOST=unix:///var/run/docker.sock
fi
# Twice, because the daemon may still have been creating one.
for pause in 1 0; do
    for name; do
        docker rm --force --volumes "$name" ||
            curl --silent --max-time 10 --request DELETE --unix-socket "${DOCKER_HOST#unix://}" \
                "http://localhost/containers/$name?force=true&v=true"
    done
    sleep "$pause"
done
