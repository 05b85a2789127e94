"""Runs a command, and takes its time, its peak memory and the CPU time of each of its descendants."""

import os
import re
import subprocess
import tempfile
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

SAMPLE_EVERY = 0.1
TICKS = os.sysconf("SC_CLK_TCK")
# The kernel cuts names to 15 characters.
NAMES = {"towtank": "harness", "kube-controller": "kube-controller-manager", "reference-opera": "controller"}
UNSAMPLED = "unsampled"


@dataclass
class Sample:
    seconds: float
    output: str = ""
    megabytes: float = 0
    cpu: dict[str, float] = field(default_factory=dict)

    def seconds_after_start(self) -> float:
        """Without the cluster's start, which would flatter every comparison of sizes."""
        ready = re.search(r"is ready after ([\d.]+)s", self.output)
        if not ready:
            raise SystemExit(f"the run does not say when it was ready:\n{self.output}")
        return self.seconds - float(ready[1])


class Sampler(threading.Thread):
    def __init__(self, root: int) -> None:
        super().__init__(daemon=True)
        self.root = root
        self.done = threading.Event()
        self.megabytes = 0.0
        self.used: dict[int, tuple[str, float]] = {}
        # To read them again and again would take CPU time from what is timed.
        self.strangers: set[int] = set()

    def run(self) -> None:
        while not self.done.wait(SAMPLE_EVERY):
            present = {int(name) for name in os.listdir("/proc") if name.isdigit()}
            self.strangers &= present
            for pid in sorted(present - self.strangers):
                try:
                    self.look_at(pid)
                except OSError:
                    continue

    def look_at(self, pid: int) -> None:
        name, _, rest = Path(f"/proc/{pid}/stat").read_text().partition("(")[2].rpartition(")")
        fields = rest.split()
        if pid == self.root or int(fields[1]) in self.used:
            self.used[pid] = (NAMES.get(name, name), (int(fields[11]) + int(fields[12])) / TICKS)
        else:
            self.strangers.add(pid)
        if pid == self.root and (peak := re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())):
            self.megabytes = int(peak[1]) * 1024 / 1e6


def measure(command: list[str], folder: Path, variables: dict[str, str], codes: tuple[int, ...] = (0,)) -> Sample:
    """A command that exits with none of the `codes` has no time: it ends the benchmark."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.monotonic()
        process = subprocess.Popen(command, cwd=folder, env=variables, stdout=output, stderr=output)
        sampler = Sampler(process.pid)
        sampler.start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        sampler.done.set()
        sampler.join()
        output.seek(0)
        text = output.read()
    if process.returncode not in codes:
        raise SystemExit(f"{text[-4000:]}\n`{' '.join(command)}` ended with {process.returncode}")
    ticks: Counter[str] = Counter()
    for name, used in sampler.used.values():
        ticks[name] += round(used * TICKS)
    cpu = {name: used / TICKS for name, used in ticks.items() if used}
    cpu[UNSAMPLED] = max(0.0, usage.ru_utime + usage.ru_stime - sum(cpu.values()))
    return Sample(seconds, text, sampler.megabytes, cpu)
