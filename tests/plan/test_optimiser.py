"""Plans and their bounds against an exact solver, on cases small enough to list every way to fill a node."""

import itertools
import random
from collections import Counter
from statistics import mean
from typing import NamedTuple

import highspy
import numpy as np
import pytest

from tests.builders import GPU, apart, bought, decide, group, pods
from trimtab.model.policy import Bounds
from trimtab.plan.packing.lp import Program

PLAIN = ["m5.large", "m5.xlarge", "c5.2xlarge", "r5.xlarge", "m5.4xlarge"]
ACCELERATED = ["g4dn.xlarge", "g5.2xlarge", "g4dn.12xlarge"]
LIMITS = ["maxima", "nodes", "cores", "maxima priorities", "nodes priorities", "maxima nodes apart reservations"]
UNLIMITED = ["", "priorities", "apart", "reservations"]
SEEDS = range(6)


class Case(NamedTuple):
    groups: list
    workloads: list
    settings: dict

    def decide(self, placement):
        return decide(self.groups, self.workloads, placement=placement, **self.settings)

    def placed(self, decided):
        keys = {key for each in decided.scale_up for node in each.nodes for key in node}
        return [sum(each.key in keys for each in workload) for workload in self.workloads]


def case(seed, features, gpus=(0, 0, 1)):
    dice = random.Random(f"{seed} {features}")

    def some_group(kind):
        price = round(group(kind).price.hourly * dice.uniform(0.7, 1.4), 3)
        most = dice.randint(0, 3) if "maxima" in features else 100
        reserved = min(dice.randint(0, 2), most) if "reservations" in features else 0
        return group(kind, price=price, max_size=most, reserved=reserved)

    def some_workload(name):
        requests = {"cpu": f"{dice.randint(3, 36)}00m", "memory": f"{dice.randint(1, 12)}Gi", GPU: dice.choice(gpus)}
        details = {"priority": dice.randint(0, 2)} if "priorities" in features else {}
        details |= {"affinity": apart(app=name)} if "apart" in features and dice.random() < 0.5 else {}
        return pods(dice.randint(1, 5), requests, name=name, labels={"app": name}, **details)

    settings = {"max_nodes_total": dice.randint(1, 4)} if "nodes" in features else {}
    settings |= {"cores_total": Bounds(0, dice.randint(8, 32))} if "cores" in features else {}
    groups = [some_group(kind) for kind in dice.sample(PLAIN, 3) + dice.sample(ACCELERATED, 2 * any(gpus))]
    return Case(groups, [some_workload(f"w{number}") for number in range(dice.randint(2, 4))], settings)


class Exact:
    """An integer programme with a variable for each way to fill a node of each group."""

    def __init__(self, case, decided):
        self.case, self.solver = case, highspy.Highs()
        solver = self.solver
        solver.silent()
        solver.setOptionValue("mip_rel_gap", 0)
        seats, nodes, cores, costs = [[] for _ in case.workloads], [], [], []
        for view in decided.groups:
            total, paid = solver.addIntegral(0, view.group.max_size), solver.addVariable(0)
            uses = {filling: solver.addIntegral(0) for filling in self._fillings(view.template.allocatable)}
            solver.addConstr(solver.qsum(uses.values()) == total)
            solver.addConstr(paid >= total - view.group.reserved)
            for filling, use in uses.items():
                for each, count in zip(seats, filling, strict=True):
                    each.append(count * use)
            nodes.append(total)
            cores.append(view.group.machines[0].capacity["cpu"] // 1000 * total)
            costs.append(view.group.price.hourly * paid)
        self.cost, self.placed = solver.qsum(costs), [solver.addIntegral(0, len(each)) for each in case.workloads]
        for placed, each in zip(self.placed, seats, strict=True):
            solver.addConstr(placed <= solver.qsum(each))
        solver.addConstr(solver.qsum(nodes) <= case.settings.get("max_nodes_total", 1000))
        solver.addConstr(solver.qsum(cores) <= case.settings.get("cores_total", Bounds(0, 10_000)).most)

    def _fillings(self, offered):
        """Those with no room for one more pod."""
        shapes = [each[0].shape for each in self.case.workloads]
        most = [1 if each[0].shape.constraints.terms else len(each) for each in self.case.workloads]
        fitting = {
            counts
            for counts in itertools.product(*(range(each + 1) for each in most))
            if all(
                sum(n * shape.demand.get(name, 0) for n, shape in zip(counts, shapes, strict=True))
                <= offered.get(name, 0)
                for name in ("cpu", "memory", "pods", GPU)
            )
        }
        return sorted(c for c in fitting if not any((*c[:i], n + 1, *c[i + 1 :]) in fitting for i, n in enumerate(c)))

    def least_cost(self, placed):
        for variable, count in zip(self.placed, placed, strict=True):
            self.solver.addConstr(variable >= count)
        self.solver.minimize(self.cost)
        assert self.solver.getModelStatus() == highspy.HighsModelStatus.kOptimal, "the plan breaks a rule or a limit"
        return self.solver.getObjectiveValue()

    def most_placed(self):
        """One pod outweighs all those of lower priority."""
        weights = [100 ** each[0].shape.priority for each in self.case.workloads]
        self.solver.maximize(self.solver.qsum(w * placed for w, placed in zip(weights, self.placed, strict=True)))
        return [round(count) for count in self.solver.vals(self.placed)]


def cost(decided):
    return sum(each.hourly_cost for each in decided.scale_up)


def by_priority(made, counts):
    return sum((Counter({w[0].shape.priority: n}) for w, n in zip(made.workloads, counts, strict=True)), Counter())


def assert_sound(made, decided):
    optimum = Exact(made, decided).least_cost(made.placed(decided))
    assert decided.lower_bound - 1e-5 <= optimum <= cost(decided) + 1e-5


@pytest.mark.parametrize("features", UNLIMITED + LIMITS)
@pytest.mark.parametrize("seed", SEEDS)
def test_the_optimum_lies_between_the_bound_and_the_plan(seed, features):
    made = case(seed, features)
    assert_sound(made, made.decide("tight" if seed % 3 else "robust"))


@pytest.mark.parametrize("rounds", [(0, 0), (1, 0), (0, 1), (14, 3)], ids=str)
@pytest.mark.parametrize("seed", range(len(UNLIMITED + LIMITS)))
def test_and_so_it_does_by_column_generation_however_soon_the_work_budget_runs_out(seed, rounds, monkeypatch):
    monkeypatch.setattr("trimtab.plan.up.optimum.solve_exactly", lambda *_: None)
    monkeypatch.setattr("trimtab.plan.up.optimum.WORK", ((100, *rounds),))
    made = case(seed, (UNLIMITED + LIMITS)[seed])
    assert_sound(made, made.decide("tight"))


@pytest.mark.parametrize("features", LIMITS)
@pytest.mark.parametrize("seed", SEEDS)
def test_as_many_pods_are_placed_as_the_limits_allow_higher_priority_first(seed, features):
    # Without accelerators, which are not bought for pods that want none even if more pods would then be placed.
    made = case(seed, features, gpus=(0,))
    decided = made.decide("tight" if seed % 3 else "robust")
    assert by_priority(made, made.placed(decided)) == by_priority(made, Exact(made, decided).most_placed())


@pytest.mark.parametrize("features", UNLIMITED)
def test_a_tight_plan_costs_little_more_than_the_optimum(features):
    def excess(made):
        decided = made.decide("tight")
        return (cost(decided) + 0.01) / (Exact(made, decided).least_cost(made.placed(decided)) + 0.01) - 1

    assert mean(excess(case(seed, features, gpus=(0,))) for seed in SEEDS) < 0.02


@pytest.mark.parametrize("placement", ["tight", "robust"])
@pytest.mark.parametrize("gpu_pods", [0, 1])
def test_pods_that_want_no_accelerator_cause_none_to_be_bought_however_cheap(gpu_pods, placement):
    for seed in SEEDS:
        made = case(seed, "", gpus=(0,))
        groups = [*made.groups, group("big", "m5.4xlarge"), group("gpu", "g5.2xlarge", price=0.01)]
        decided = decide(groups, made.workloads, pods(gpu_pods, {GPU: 1}), placement=placement)
        assert not decided.unplaced
        assert bought(decided).get("gpu", 0) == gpu_pods, seed


def test_the_solver_works_in_a_process_where_another_caller_sized_its_threads():
    highspy.Highs.resetGlobalScheduler(True)
    other = highspy.Highs()
    other.setOptionValue("output_flag", False)
    other.setOptionValue("threads", 2)
    other.addVar(0, 1)
    other.run()
    program = Program(np.array([3.0]))
    program.add(np.array([1.0]), np.array([[2.0]]))
    assert program.solve()[0].tolist() == [1.5]


SMALL_AND_LARGE = pods(10, {GPU: 1, "cpu": 1}, "small"), pods(10, {GPU: 1, "cpu": 12}, "large")


def two_sizes(most=99):
    return [group("large", "g5.4xlarge", price=1.1, max_size=most), group("small", "g5.xlarge", price=1, max_size=99)]


def test_a_pod_that_only_a_full_group_would_take_does_not_make_the_rest_pack_tightly():
    stuck = pods(1, {"cpu": 80}, "stuck")
    decided = decide([*two_sizes(), group("m5.24xlarge", max_size=0)], *SMALL_AND_LARGE, stuck)
    assert bought(decided) == bought(decide(two_sizes(), *SMALL_AND_LARGE)) != {"large": 10, "small": 10}


def test_a_sturdy_purchase_keeps_to_a_groups_maximum():
    decided = decide(two_sizes(most=12), *SMALL_AND_LARGE)
    assert (bought(decided)["large"] <= 12, decided.unplaced) == (True, [])


@pytest.mark.parametrize("price", [3.9, 2.3, 1.5])
def test_no_accelerators_are_bought_as_slack_for_pods_that_want_none(price):
    groups = [group("gpu", "g4dn.12xlarge", price=price), *(group(kind, max_size=99) for kind in PLAIN)]
    waiting = pods(4, {GPU: 1, "cpu": 1}, "gpu"), pods(40, {"cpu": 3}, "large"), pods(40, {"cpu": 1}, "small")
    assert bought(decide(groups, *waiting))["gpu"] == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_burst_of_many_shapes_is_packed_within_two_percent_of_its_bound(seed):
    dice = random.Random(seed)
    sizes = [{"cpu": f"{dice.randint(1, 40)}00m", "memory": f"{dice.randint(1, 12)}Gi"} for _ in range(25)]
    waiting = [pods(dice.randint(5, 40), requests, f"w{number}") for number, requests in enumerate(sizes)]
    decided = decide([group(kind, max_size=999) for kind in PLAIN], *waiting, placement="tight")
    assert (decided.unplaced, decided.lower_bound <= cost(decided) < 1.02 * decided.lower_bound) == ([], True)
