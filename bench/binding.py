"""What a burst costs once the real kube-scheduler has bound every pod, counting every node that was bought."""

import itertools
import random
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from bench.cost import baselines, bursts
from bench.cost.bursts import NO_LIMIT, Burst, Offer
from bench.cost.optimum import relaxed
from bench.cost.scheduler import Scheduler
from bench.cost.steered import steered
from bench.measure import Figure
from tests.builders import NOW
from trimtab.model.memory import Memory
from trimtab.model.policy import Policy
from trimtab.plan.planner import plan

TITLE = "Cost above the LP optimum after the real scheduler has bound every pod, and rounds of buying"
SEEDS = {50: 3, 500: 2}
ARRIVALS = ("as ordered", "shuffled")
TARGETS = {"robust": 0.06, "steered": 0.02}


class Case(NamedTuple):
    workload: str
    pods: int
    groups: int
    seed: int

    @property
    def arrival(self) -> str:
        """Each burst meets both orders, one with each set of groups. Both with both would take twice as long."""
        return ARRIVALS[(self.seed + bursts.GROUP_COUNTS.index(self.groups)) % 2]

    def inputs(self) -> tuple[Burst, Sequence[Offer]]:
        return bursts.burst(self.workload, self.pods, self.seed), bursts.offers(self.groups)


class Result(NamedTuple):
    case: Case
    method: str
    arrival: str
    planned: float
    bound: float
    """Shares above the optimum: of the first purchase, and of all."""
    rounds: int


def trimtab(placement: str, pods: Burst, groups: Sequence[Offer]) -> list[Offer]:
    policy = Policy(placement=placement, max_nodes_per_scaleup=NO_LIMIT)
    decided = plan(bursts.snapshot(pods, groups), Memory(timers_run_out=True), policy, NOW).plan
    named = {each.name: each for each in groups}
    return [named[purchase.group.name] for purchase in decided.in_launch_order for _ in purchase.nodes]


def unsteered(
    choose: Callable, scheduler: Scheduler, pods: Burst, groups: Sequence[Offer], arrange: Callable
) -> Iterator:
    """Yields each purchase. Pods that are left over fit on no node so far, so the next is made for them alone."""
    scheduler.begin(pods)
    while scheduler.pending:
        if not (nodes := choose(dict(scheduler.pending), groups)):
            sys.exit(f"nothing was bought for {len(scheduler.pending)} pending pods")
        for offer in arrange(nodes):
            scheduler.await_filling(scheduler.add_node(offer))
        yield nodes


BASELINES = {
    "Karpenter-style": partial(unsteered, baselines.fill_then_price),
    "CA-style": partial(unsteered, baselines.least_waste),
}
METHODS = BASELINES | {
    "tight": partial(unsteered, partial(trimtab, "tight")),
    "robust": partial(unsteered, partial(trimtab, "robust")),
    "steered": steered,
}


def cases() -> list[Case]:
    kinds = itertools.product(bursts.WORKLOADS, SEEDS, bursts.GROUP_COUNTS)
    return [Case(*kind, seed) for kind in kinds for seed in range(SEEDS[kind[1]])]


def measure(scheduler: Scheduler, case: Case, method: str, arrival: str, optimum: float) -> Result:
    dice = random.Random(str(case))
    arrange = list if arrival == "as ordered" else lambda nodes: dice.sample(nodes, len(nodes))
    costs = [sum(node.price for node in nodes) for nodes in METHODS[method](scheduler, *case.inputs(), arrange)]
    return Result(case, method, arrival, costs[0] / optimum - 1, sum(costs) / optimum - 1, len(costs))


def run() -> list[Figure]:
    if not bursts.TRACE.exists():
        return [bursts.SKIPPED]
    results = []
    with tempfile.TemporaryDirectory() as folder, Scheduler(Path(folder)) as scheduler:
        for case in cases():
            print(f"binding: {case}", file=sys.stderr)
            optimum = relaxed(*case.inputs()).least
            results += [measure(scheduler, case, method, case.arrival, optimum) for method in METHODS]
    return figures(results)


def figures(results: Sequence[Result]) -> list[Figure]:
    rows = defaultdict(lambda: defaultdict(list))
    for each in results:
        rows["{}, {} pods, {} groups".format(*each.case)][each.method].append(each)
    for each in results:
        rows[f"all, {each.arrival}"][each.method].append(each)
    overall = {method: [each for each in results if each.method == method] for method in METHODS}

    def line(cell: Callable[[str], str]) -> str:
        return "".join(f"{cell(method):>17}" for method in METHODS)

    def outcome(found: Sequence[Result]) -> str:
        return f"{_cost(found):.1%} in {_rounds(found):.1f}"

    table = [
        Figure("", line(str)),
        *(Figure(title, line(lambda method, row=row: outcome(row[method]))) for title, row in rows.items()),
        Figure("all, first purchase", line(lambda method: f"{mean(each.planned for each in overall[method]):.1%}")),
    ]
    cheapest, fewest = (min(of(overall[method]) for method in BASELINES) for of in (_cost, _rounds))
    for method, most in TARGETS.items():
        cost, rounds = _cost(overall[method]), _rounds(overall[method])
        table += [
            Figure(f"{method}: cost", f"{cost:.1%}", f"at most {most:.0%}", cost <= most),
            Figure(f"{method}: against the baselines", f"{cost:.1%}", f"under {cheapest:.1%}", cost < cheapest),
            Figure(f"{method}: rounds", f"{rounds:.2f}", f"at most {fewest:.2f}", rounds <= fewest),
        ]
    return table


def _cost(results: Sequence[Result]) -> float:
    return mean(each.bound for each in results)


def _rounds(results: Sequence[Result]) -> float:
    return mean(each.rounds for each in results)
