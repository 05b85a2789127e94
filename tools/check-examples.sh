#!/bin/sh
# Lints and runs the examples and the tutorial. Needs Go, golangci-lint, kustomize, PostgreSQL, a JDK with Maven, and Python 3.
# Python packages are installed under target/examples. POSTGRES_BIN names the folder of a PostgreSQL to prefer.
#
#   --prepare  only fetches and compiles their dependencies
#   --full     adds staticcheck, which analyses every dependency, and more rounds
set -eu
cd "$(dirname "$0")/.."
tools="$PWD/target/examples"

[ -d "$tools/venv" ] || python3 -m venv "$tools/venv"
PATH="$tools/venv/bin:$PATH"
pip install --quiet --disable-pip-version-check --requirement examples/kopf/requirements-dev.txt

if [ "${1-}" = --prepare ]; then
    (cd examples/kubebuilder && go test -run '^$' -exec true ./...)
    (cd examples/buckets && go build -o bin/manager .)
    mvn --batch-mode --quiet --file examples/java/pom.xml dependency:resolve
    exit
fi
without=--disable=staticcheck rounds=3
[ "${1-}" != --full ] || without=--default=standard rounds=20

if [ -z "${TOWTANK:-}" ]; then
    cargo build --workspace --bin towtank
    TOWTANK="${CARGO_TARGET_DIR:-$PWD/target}/debug/towtank"
fi
PATH="$(dirname "$TOWTANK"):$PATH"

for folder in clock/tests/programs examples/databases examples/kopf tests/controllers tools; do
    (cd "$folder" && ruff check --no-cache && ruff format --check --no-cache && mypy --cache-dir "$tools/mypy" .)
done
for folder in clock/tests/programs examples/buckets tests/controllers; do
    (cd "$folder" && test -z "$(gofmt -l .)" && golangci-lint run "$without")
done
javac -Xlint:all -Werror -d "$tools/classes" tests/controllers/Habits.java clock/tests/programs/Sleeper.java

"$TOWTANK" run --suite examples/kopf
PATH="${POSTGRES_BIN:+$POSTGRES_BIN:}$PATH" "$TOWTANK" run --suite examples/databases
"$TOWTANK" run --suite examples/buckets
[ "${1-}" != --full ] || "$TOWTANK" explore --suite examples/buckets lifecycle
if "$TOWTANK" explore --suite examples/buckets lifecycle --set lookUp=false --timeout 2s >"$tools/leak.log" 2>&1 ||
    ! grep -E '^(FINDING|  fails alike:) .* crash call cloud POST /buckets' "$tools/leak.log"; then
    cat "$tools/leak.log"
    echo "check-examples: explore did not find the bucket that a crash leaks" >&2
    exit 1
fi
"$TOWTANK" run --suite examples/job-ttl
"$TOWTANK" run --suite examples/deployment-controller --repeat "$rounds"
tools/check-tutorial.py

# Enters a copy of example $1 in which `towtank init` has written the other arguments, just as they are committed.
from_init() {
    example=$PWD/examples/$1
    copy=$tools/$1
    shift
    rm -rf "$copy"
    mkdir -p "$copy"
    (cd "$example" && git ls-files -z | tar --null --files-from=- -cf -) | tar -xf - -C "$copy"
    cd "$copy"
    rm "$@"
    towtank init
    for file; do
        diff "$example/$file" "$file"
    done
}

# With a scenario that must fail, the test runner in the arguments has to fail, and to name that scenario.
fails_by_name() {
    printf 'steps:\n  - {expect: configmap/never, timeout: 100ms}\n' >scenarios/must-fail.yaml
    if "$@" >failure.log 2>&1 || ! grep -q 'FAILED must-fail' failure.log; then
        cat failure.log
        echo "check-examples: '$*' did not report the failing scenario" >&2
        exit 1
    fi
    rm scenarios/must-fail.yaml
}

(
    from_init kubebuilder towtank.yaml test/scenarios/scenarios_test.go scenarios/guestbook.yaml scenarios/fixtures/guestbook.yaml
    test -z "$(gofmt -l .)"
    golangci-lint run "$without"
    go test -v ./test/scenarios
    # No -count=1: go test must not answer from its cache once a scenario has changed.
    fails_by_name go test -v ./test/scenarios
    towtank explore lifecycle --budget 6
    towtank run lifecycle --rbac role.yaml
    towtank exec -- go test ./internal/...
)

(
    from_init java towtank.yaml src/test/java/ScenariosTest.java scenarios/notice.yaml scenarios/fixtures/notice.yaml
    mvn --batch-mode --quiet test pmd:check
    grep -o 'testcase name="[^"]*lifecycle"' target/surefire-reports/TEST-ScenariosTest.xml
    fails_by_name mvn --batch-mode --quiet test
    towtank explore lifecycle --budget 3
)
