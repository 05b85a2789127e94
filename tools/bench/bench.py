"""Times towtank against its peers, and against S: the time that envtest's steps take to create one custom object."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from statistics import median

from measure import Sample
from rows import ROWS
from workloads import Workloads

Samples = dict[str, list[Sample]]
SECONDS, MEMORY = attrgetter("seconds"), attrgetter("megabytes")


def harness_share(sample: Sample) -> float:
    return sample.cpu.get("harness", 0) / sum(sample.cpu.values())


@dataclass(frozen=True)
class Goal:
    """The median `of` a row, divided by that of the row `over`, is at most `limit`."""

    title: str
    row: str
    over: str | None
    limit: float
    of: Callable[[Sample], float] = SECONDS
    scale: float = 1

    def value(self, samples: Samples) -> float:
        divisor = median(map(self.of, samples[self.over])) if self.over else 1
        return self.scale * median(map(self.of, samples[self.row])) / divisor


GOALS = [
    Goal("30 behaviours, cold, over envtest", "thirty", "thirty-envtest", 1 / 4),
    Goal("30 behaviours, warm, over Chainsaw", "thirty-warm", "thirty-chainsaw", 1 / 2),
    Goal("one scenario, cold, in S", "one", "S", 0.35),
    Goal("the shipped suite, cold, in S", "suite", "S", 2.5),
    Goal("200 small scenarios, cold, in S", "small-200", "S", 1),
    Goal("time per scenario, 2,000 over 200", "small-2000", "small-200", 1.2, Sample.seconds_after_start, 0.1),
    Goal("harness memory for 2,000, in MB", "small-2000", None, 150, MEMORY),
    Goal("one scenario, warm, in S", "warm", "S", 0.07),
    Goal("the same with no `build`, in S", "warm-prebuilt", "S", 0.07),
    Goal("time, 5,000 objects over 500", "large-5000", "large-500", 12, Sample.seconds_after_start),
    Goal("memory, 5,000 objects over 500", "large-5000", "large-500", 12, MEMORY),
    Goal("a point on the reference operator, in s", "point", None, 0.1),
    Goal("a point on the kubebuilder example, in s", "point-kubebuilder", None, 0.5),
    Goal("nextest over cargo test", "nextest", "cargo-test", 3),
    Goal("towtank check, in S", "check", "S", 0.02),
    Goal("the harness's share of CPU in the suite", "suite", None, 0.2, harness_share),
]


def table(*rows: list[str]) -> None:
    print()
    for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]]:
        print(f"| {' | '.join(row)} |")


def timing(name: str, taken: list[Sample], baseline: float) -> list[str]:
    seconds, memory = [sample.seconds for sample in taken], median(map(MEMORY, taken))
    middle, spread = median(seconds), f"{min(seconds):.2f} to {max(seconds):.2f}"
    return [name, f"{middle:.2f}", spread, f"{middle / baseline:.3f}", f"{memory:.0f}" if memory else ""]


def shares(name: str, taken: list[Sample]) -> list[str]:
    processes = {process for sample in taken for process in sample.cpu}
    used = {process: sum(sample.cpu.get(process, 0) for sample in taken) for process in processes}
    total, largest_first = sum(used.values()), sorted(used, key=lambda process: -used[process])
    listed = [f"{process} {used[process] / total:.0%}" for process in largest_first if used[process] / total >= 0.005]
    return [name, f"{total / len(taken):.1f}", ", ".join(listed)]


def report(samples: Samples) -> None:
    baseline = median(map(SECONDS, samples["S"]))
    table(
        ["Row", "Median, s", "Range, s", "In S", "Harness, MB"],
        *(timing(name, taken, baseline) for name, taken in samples.items()),
    )
    judged = [(goal, goal.value(samples)) for goal in GOALS if {goal.row, goal.over or "S"} <= samples.keys()]
    table(
        ["Goal", "Measured", "At most", "Met"],
        *([goal.title, f"{got:.3g}", f"{goal.limit:g}", "yes" if got <= goal.limit else "no"] for goal, got in judged),
    )
    table(["Row", "CPU, s", "Shares"], *(shares(name, taken) for name, taken in samples.items() if taken[0].cpu))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"beside S; all by default: {', '.join(ROWS)}")
    parser.add_argument("--rounds", type=int, default=5, help="how often each row is timed (default: 5)")
    parser.add_argument("--debug", action="store_true", help="use debug builds, to try the benchmark itself")
    options = parser.parse_args()
    if unknown := set(options.rows) - ROWS.keys():
        parser.error(f"there is no row {', '.join(sorted(unknown))}; there are {', '.join(ROWS)}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")

    samples: Samples = {name: [] for name in ROWS if name == "S" or name in (options.rows or ROWS)}
    with tempfile.TemporaryDirectory(prefix="towtank-bench-") as scratch:
        work = Workloads(Path(scratch), release=not options.debug)
        # Round by round, so that a slow spell of the machine falls on every row alike.
        for number in range(1, options.rounds + 1):
            for name, taken in samples.items():
                taken.append(ROWS[name](work))
                print(f"round {number}: {name} took {taken[-1].seconds:.2f} s", file=sys.stderr)
    print(f"{'Debug' if options.debug else 'Release'} builds; rounds: {options.rounds}")
    report(samples)


if __name__ == "__main__":
    main()
