"""What each row of the benchmark times."""

from collections.abc import Callable
from functools import cache

import stock
from measure import Sample
from peers import Peers
from workloads import Workloads

peers = cache(Peers)

ROWS: dict[str, Callable[[Workloads], Sample]] = {
    "S": lambda work: Sample(stock.first_custom_object(work.programs)),
    "floor": lambda work: Sample(stock.first_served_request(work.programs)),
    "one": lambda work: work.one(),
    "suite": lambda work: work.run([work.towtank, "run"]),
    "small-200": lambda work: work.small(200),
    "small-2000": lambda work: work.small(2000),
    "warm": lambda work: work.warm(work.target),
    "warm-prebuilt": lambda work: work.warm(work.prebuilt_target),
    "large-500": lambda work: work.large(500),
    "large-5000": lambda work: work.large(5000),
    "thirty": lambda work: peers(work).cold(),
    "thirty-envtest": lambda work: peers(work).envtest(),
    "thirty-warm": lambda work: peers(work).warm(),
    "thirty-chainsaw": lambda work: peers(work).chainsaw("--skip-delete"),
    "thirty-chainsaw-deleting": lambda work: peers(work).chainsaw(),
    "point": lambda work: work.search(["explore", "--budget", "400"]),
    "point-kubebuilder": lambda work: work.search(["explore", "--budget", "100"], "kubebuilder"),
    "input": lambda work: work.search(["fuzz", "--budget", "100", "--seed", "1"]),
    "input-kubebuilder": lambda work: work.search(["fuzz", "--budget", "30", "--seed", "1"], "kubebuilder"),
    "cargo-test": lambda work: work.under_cargo(["test"]),
    "nextest": lambda work: work.under_cargo(["nextest", "run"]),
    "check": lambda work: Sample(work.run([work.towtank, "check"]).seconds),
}
