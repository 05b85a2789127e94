"""The work that is timed, against the reference operator unless a row names another."""

import json
import os
import re
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import stock
from measure import Sample, measure

ROOT = Path(__file__).resolve().parents[2]
SMALL = """\
steps:
  - apply: {apiVersion: minio.min.io/v2, kind: Tenant, metadata: {name: store}, spec: {}}
  - expect: services
    names: [minio, store-console]
  - settle: {}
"""
LARGE = """\
timeout: 10m
steps:
  - apply: fixtures/maps.yaml
  - snapshot: all
    of: [configmaps]
"""
# It passes through the webhooks and the controller, and the garbage collector clears up after it.
ONE = "multi-group-scale-down/deletion::background"


def edited(source: Path, changes: list[tuple[str, str]], copy: Path) -> Path:
    """Writes a copy in which each regular expression is replaced."""
    text = source.read_text()
    for pattern, replacement in changes:
        text, found = re.subn(pattern, replacement.replace("\\", r"\\"), text)
        if found != 1:
            raise SystemExit(f"{source} no longer has exactly one `{pattern}`")
    copy.write_text(text)
    return copy


class Workloads:
    def __init__(self, scratch: Path, release: bool) -> None:
        self.scratch = scratch
        self.flags = ["--workspace", *(["--release"] if release else [])]
        self.towtank = self.build("towtank")
        self.operator = self.build("reference-operator")
        build = ["cargo", "build", "--manifest-path", str(ROOT / "Cargo.toml"), *self.flags, "--bin"]
        self.target = self.write_target("built", f"  build: {json.dumps([*build, 'reference-operator'])}\n")
        self.prebuilt_target = self.write_target("prebuilt", "")
        self.prepared: set[str] = set()

    def build(self, name: str) -> str:
        command = ["cargo", "build", *self.flags, "--bin", name, "--message-format=json-render-diagnostics"]
        messages = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout.splitlines()
        return str([message["executable"] for message in map(json.loads, messages) if message.get("executable")][-1])

    def write_target(self, name: str, build: str) -> Path:
        """The shipped target, with this `build` line."""
        changes = [
            (r"  build: .*\n", build),
            (r"- operator/config\b", f"- {json.dumps(str(ROOT / 'operator/config'))}"),
        ]
        if not build:
            changes.append((r"\$\{\{ build.executable \}\}", json.dumps(self.operator)))
        return edited(ROOT / "towtank.yaml", changes, self.scratch / f"{name}.yaml")

    def run(
        self, command: list[str], folder: Path = ROOT, target: Path | None = None, codes: tuple[int, ...] = (0,)
    ) -> Sample:
        kept = {name: value for name, value in os.environ.items() if not name.startswith("TOWTANK_")}
        cache = {name: value for name, value in os.environ.items() if name == "TOWTANK_CACHE_DIR"}
        return measure(command, folder, kept | cache | {"TOWTANK_TARGET": str(target or self.target)}, codes)

    def once(self, name: str, prepare: Callable[[], object]) -> None:
        if name not in self.prepared:
            prepare()
            self.prepared.add(name)

    @cached_property
    def programs(self) -> stock.Programs:
        """A first run downloads them, and says which version they are."""
        version = re.search(r"Kubernetes (v\S+) \(local\)", self.one().output)
        if not version:
            raise SystemExit("the benchmark needs the local backend")
        return stock.Programs.cached(version[1])

    def one(self, target: Path | None = None) -> Sample:
        return self.run([self.towtank, "run", ONE], target=target)

    @contextmanager
    def up(self, target: Path) -> Iterator[str]:
        """Gives the output of `towtank up`."""
        try:
            yield self.run([self.towtank, "up"], target=target).output
        finally:
            self.run([self.towtank, "down"], target=target)

    def warm(self, target: Path) -> Sample:
        return self.on_warm_cluster(lambda: self.one(target), target)

    def on_warm_cluster(self, run: Callable[[], Sample], target: Path) -> Sample:
        with self.up(target):
            # The first run still competes with the control plane's start.
            run()
            sample = run()
        if "using the warm cluster" not in sample.output or "afresh" in sample.output:
            raise SystemExit(f"the run was not warm:\n{sample.output}")
        # The work is done in another process.
        return Sample(sample.seconds)

    def small(self, count: int) -> Sample:
        suite = self.scratch / f"small-{count}"
        if not suite.exists():
            (suite / "scenarios").mkdir(parents=True)
            for number in range(count):
                (suite / f"scenarios/{number:04}.yaml").write_text(SMALL)
        return self.run([self.towtank, "run"], suite)

    def large(self, count: int) -> Sample:
        suite = self.scratch / f"large-{count}"
        if not suite.exists():
            (suite / "scenarios/fixtures").mkdir(parents=True)
            (suite / "scenarios/large.yaml").write_text(LARGE)
            one = "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: map-{0}}}\ndata: {{number: '{0}'}}\n"
            (suite / "scenarios/fixtures/maps.yaml").write_text("".join(map(one.format, range(count))))
            self.run([self.towtank, "run", "--update"], suite)
        return self.run([self.towtank, "run"], suite)

    def search(self, arguments: list[str], example: str | None = None) -> Sample:
        """The time for one point or input, without the start and the clean runs."""
        suite = ROOT / "examples" / example if example else ROOT
        command = [self.towtank, *arguments, "--out", str(self.scratch / "findings")]
        # The example leaves an archive behind on purpose, which is a finding.
        sample = self.run(command, suite, suite / "towtank.yaml", (0, 1)) if example else self.run(command)
        rate = re.search(r"a second, or ([\d.]+) without", sample.output)
        if not rate:
            raise SystemExit(f"the search does not say how fast it was:\n{sample.output}")
        return replace(sample, seconds=1 / float(rate[1]))

    def under_cargo(self, runner: list[str]) -> Sample:
        command = ["cargo", *runner, *self.flags, "--test", "scenarios"]
        self.once(runner[0], lambda: self.run([*command, "--no-run"]))
        return Sample(self.run(command).seconds)
