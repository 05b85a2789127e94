#!/usr/bin/env bash
# Stands in for cargo under cargo-mutants, so that its build makes the operator and its tests are the scenarios alone.
set -euo pipefail
unset CARGO

# Ends at the first failure, and prints it.
passes() {
    local line runner
    exec 3< <(exec "$TOWTANK" run --cold --timeout 3s --bundles target/mutants "$@" 2>&1)
    runner=$!
    while read -r -u 3 line; do
        if [[ $line == FAILED* || $line == error:* ]]; then
            echo "$line"
            kill "$runner"
            cat <&3 >/dev/null
            return 1
        fi
    done
    wait "$runner"
}

if [[ $1 != test ]]; then
    exec cargo "$@"
elif [[ " $* " == *" --no-run "* ]]; then
    exec cargo build --workspace --bin reference-operator
fi
# A few broad scenarios kill most mutants in seconds. Only the others meet all of them.
passes opt-out/{mixed,containers,claimed-once,long-group,every-fault,old-annotation,feature-off::set} \
    immutability/{every-fault,composition,defaults} multi-group-scale-down/scaling-groups &&
    passes opt-out immutability multi-group-scale-down
