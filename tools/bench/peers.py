"""The same 30 behaviours of the kubebuilder example under towtank, envtest and Chainsaw. Nothing is compiled in a time."""

import json
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from measure import Sample
from workloads import ROOT, Workloads, edited

EXAMPLE = ROOT / "examples/kubebuilder"
BEHAVIOURS = Path(__file__).with_suffix("")
# Of each of the three behaviours, as in the example's test/bench.
COPIES = 10


class Peers:
    def __init__(self, work: Workloads) -> None:
        self.work = work
        self.folder = work.scratch / "peers"

    def copy(self, tool: str, path: str) -> Path:
        for behaviour in (BEHAVIOURS / tool).glob("*.yaml"):
            for number in range(COPIES):
                copy = self.folder / tool / path.format(f"{behaviour.stem}-{number}")
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(behaviour, copy)
        return self.folder / tool

    @cached_property
    def scenarios(self) -> Path:
        return self.copy("towtank", "scenarios/{}.yaml")

    @cached_property
    def chainsaw_tests(self) -> Path:
        return self.copy("chainsaw", "{}/chainsaw-test.yaml")

    @cached_property
    def envtest_suite(self) -> str:
        program = str(self.folder / "envtest")
        subprocess.run(["go", "test", "-c", "-o", program, "./test/bench"], cwd=EXAMPLE, check=True)
        return program

    @cached_property
    def target(self) -> Path:
        """The example's, with the manager built and the manifests rendered, as they are for the peers."""
        manager, manifests = self.folder / "manager", self.folder / "manifests.yaml"
        subprocess.run(["go", "build", "-o", manager, "./cmd"], cwd=EXAMPLE, check=True)
        subprocess.run(["kustomize", "build", "config/default", "-o", manifests], cwd=EXAMPLE, check=True)
        changes = [
            (r"  build: .*\n", ""),
            ("bin/manager", json.dumps(str(manager))),
            ("kustomize: config/default", json.dumps(str(manifests))),
        ]
        return edited(EXAMPLE / "towtank.yaml", changes, self.folder / "towtank.yaml")

    @cached_property
    def real_clock_target(self) -> Path:
        """A virtual clock would only slow down the controller that Chainsaw tests."""
        return edited(self.target, [(r"  clock: virtual\n", "")], self.folder / "real-clock.yaml")

    def cold(self) -> Sample:
        return self.work.run([self.work.towtank, "run"], self.scenarios, self.target)

    def warm(self) -> Sample:
        return self.work.on_warm_cluster(self.cold, self.target)

    def envtest(self) -> Sample:
        programs = self.work.programs
        assets = [f"TEST_ASSET_ETCD={programs.etcd}", f"TEST_ASSET_KUBE_APISERVER={programs.api_server}"]
        return self.work.run(["env", *assets, self.envtest_suite], EXAMPLE / "test/bench")

    @contextmanager
    def running_cluster(self) -> Iterator[str]:
        """Gives the setting of KUBECONFIG."""
        with self.work.up(self.real_clock_target) as output:
            yield next(word for word in shlex.split(output.partition("export ")[2]) if word.startswith("KUBECONFIG="))

    def chainsaw(self, *flags: str) -> Sample:
        if not shutil.which("chainsaw"):
            raise SystemExit("the rows of Chainsaw need `chainsaw` on the PATH")
        with self.running_cluster() as kubeconfig:
            command = ["env", kubeconfig, "chainsaw", "test", "--parallel", str(3 * COPIES), *flags]
            # As for towtank, the first run still competes with the control plane's start.
            self.work.run(command, self.chainsaw_tests)
            sample = self.work.run(command, self.chainsaw_tests)
        if f"Passed  tests {3 * COPIES}" not in sample.output:
            raise SystemExit(f"Chainsaw did not run every test:\n{sample.output[-2000:]}")
        return Sample(sample.seconds)
