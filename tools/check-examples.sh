#!/bin/sh
# Lints and runs the examples. What they need is installed under target/examples.
set -eu
cd "$(dirname "$0")/.."
tools="$PWD/target/examples"

if [ -z "${TOWTANK:-}" ]; then
    cargo build --workspace --bin towtank
    TOWTANK="${CARGO_TARGET_DIR:-target}/debug/towtank"
fi

[ -d "$tools/venv" ] || python3 -m venv "$tools/venv"
PATH="$tools/venv/bin:$PATH"
pip install --quiet --disable-pip-version-check --requirement examples/kopf/requirements-dev.txt
(
    cd examples/kopf
    ruff check --no-cache
    ruff format --check --no-cache
    mypy --cache-dir "$tools/mypy" greeter.py
)

"$TOWTANK" run --suite examples/kopf
"$TOWTANK" run --suite examples/deployment-controller --repeat 20
