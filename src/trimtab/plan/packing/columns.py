"""Column generation, and a dive from its fractional answer to whole nodes.

The master program buys patterns to cover the pods. Its duals say what a pod of each shape is worth, and a node that
carries more worth than it costs is a new pattern. Work is counted in rounds, never in time, so a replay agrees.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from trimtab.plan.packing.exact import solve_exactly
from trimtab.plan.packing.filling import fill
from trimtab.plan.packing.fluid import appraise
from trimtab.plan.packing.lp import Program
from trimtab.plan.packing.polishing import polish
from trimtab.plan.packing.problem import Pattern, Problem, Rules
from trimtab.state.table import Floats, Ints

_TRIES, _FAVOURITES, _OTHERS, _NEW_PATTERNS = 50, 8, 20, 60
_WIDEST_STEP, _NARROWEST_STEP = 0.3, 0.15
_GOOD_ENOUGH = 1.002
_URGENCY, _MOST_TIERS = 20, 4
"""A pod counts as so many of the next lower priority, among the highest few."""
_MOST_STEPS = 30
_CAUTION, _MANY_SHAPES = 4, 200
"""A step rounds up one in so many of the part nodes; more while many shapes are left, since those steps are slow."""
_FEW_PODS = 20
_LOTS = 1 << 40


class Master:
    """Its variables are, in order: pods that go without, pods in surplus, and patterns."""

    def __init__(self, problem: Problem, rules: Rules) -> None:
        self._problem, self._rules, self._dice = problem, rules, np.random.default_rng(0)
        self._left, self._room = problem.counts.copy(), rules.room.copy()
        self.worth, self._poured = appraise(problem)
        self._tolls, self._amounts = np.zeros(len(self._room)), np.zeros(0)
        self._merit = (self._poured @ self.worth > 0) * 1.0
        """How good each group's last nodes were."""

        caps, shapes = problem.caps(self._left), len(self._left)
        one = np.eye(shapes, shapes + len(self._room))
        self._program, self._aids = Program(self._floors()), 2 * shapes
        self._program.add(np.zeros(self._aids), np.vstack([one, -one]))
        self._groups, self._seats = np.zeros(0, np.int64), np.zeros((0, shapes), np.int64)
        self._known: set[bytes] = set()
        alone = np.where(caps > 0, problem.price[:, None] / np.maximum(caps, 1), np.inf).argmin(axis=0)
        self._add(alone, np.diag(caps[alone, np.arange(shapes)]))

    def explore(self, rounds: int) -> Floats:
        """Gather patterns, and return the worths that they settle on.

        Left alone, the duals swing wildly and take hundreds of rounds. So each may move only a step, which is what
        pods without and in surplus at near their worth come to."""
        self._program.set_ceilings(np.concatenate([np.full(len(self._left), np.inf), self._left]))
        least = self._left @ self.worth
        for step in np.geomspace(_WIDEST_STEP, _NARROWEST_STEP, rounds):
            self._add(*self._promising())
            self._program.set_costs(np.concatenate([self.worth * (1 + step), -self.worth * (1 - step)]))
            self._solve()
            covered = (self._amounts @ self._seats > self._left - 1e-6).all()
            if covered and self._amounts @ self._problem.price[self._groups] < least * _GOOD_ENOUGH:
                break
        return self.worth

    def dive(self, rounds: int) -> Iterator[tuple[int, Pattern]]:
        """Whole nodes, each with how many of it. Some pods may be left when the steps run out."""
        # From here on a pod goes without only if the limits leave no way.
        tiers = np.unique(self._rules.priority, return_inverse=True)[1]
        urgency = _URGENCY ** np.maximum(tiers - max(tiers.max() - _MOST_TIERS + 1, 0), 0)
        self._program.set_costs(np.concatenate([100 * self._problem.price.max() * urgency, 0 * urgency]))
        for _ in range(_MOST_STEPS):
            if not self._left.any():
                return
            if ending := self._ending():
                yield from ending
                return
            self._narrow()
            for _ in range(rounds):
                if not self._add(*self._promising()):
                    break
                self._solve()
            if self._amounts.max(initial=0) < 1e-6:
                return
            whole = np.floor(self._amounts + 1e-6).astype(np.int64)
            for column in np.flatnonzero(whole).tolist():
                yield self._buy(column, int(whole[column]))
            parts = self._amounts - whole
            share = max(1 / _CAUTION, np.count_nonzero(self._left) / _MANY_SHAPES)
            for column in np.argsort(-parts, kind="stable")[: int(parts.sum() * share) + (not whole.any())].tolist():
                if (self._seats[column] <= self._left).all():
                    yield self._buy(column, 1)

    def _buy(self, column: int, nodes: int) -> tuple[int, Pattern]:
        group, seats = int(self._groups[column]), self._seats[column]
        nodes = min(nodes, int(self._affordable()[group]))
        self._left = np.maximum(self._left - nodes * seats, 0)
        self._room -= nodes * self._rules.weights[:, group]
        return nodes, (group, seats)

    def _ending(self) -> list[tuple[int, Pattern]]:
        """Rounding costs most in the last few nodes, and those can often be found exactly."""
        if self._left.sum() > _FEW_PODS:
            return []
        rest, rules = replace(self._problem, counts=self._left), self._rules
        groups = rest.contenders(np.ones(len(rest.price), bool), ~rules.has_devices * 1, -rules.weights.T)
        rules = replace(rules, weights=rules.weights[:, groups], room=self._room, has_devices=rules.has_devices[groups])
        _, nodes = solve_exactly(rest.among(groups), rules) or (None, [])
        return [(count, (int(groups[group]), seats)) for count, (group, seats) in nodes]

    def _narrow(self) -> None:
        """A pattern with more pods than are left makes way for what remains of it."""
        used = np.flatnonzero(self._amounts > 1e-6)
        self._add(self._groups[used], np.minimum(self._seats[used], self._left))
        usable = (self._seats <= self._left).all(axis=1) & (self._affordable()[self._groups] > 0)
        self._program.drop(self._aids + np.flatnonzero(~usable))
        self._groups, self._seats = self._groups[usable], self._seats[usable]
        self._program.set_floors(self._floors())
        self._solve()

    def _affordable(self) -> Ints:
        weights = self._rules.weights
        most: Ints = np.where(weights > 0, self._room[:, None] // np.maximum(weights, 1), _LOTS).min(
            axis=0, initial=_LOTS
        )
        return most

    def _promising(self) -> tuple[Ints, Ints]:
        """Polish fresh nodes and those in use. Returns the best of all, and the best for each shape."""
        shapes, used = np.flatnonzero(self._left), np.flatnonzero(self._amounts > 1e-6)
        rest, worth = self._problem.of(shapes, self._left), self.worth[shapes]
        groups, firsts = self._beginnings(shapes)
        filled = fill(rest, groups, firsts, worth, self._dice)
        groups = np.concatenate([groups, self._groups[used]])
        seats = np.zeros((len(groups), len(self._left)), np.int64)
        seats[:, shapes] = polish(rest, groups, np.vstack([filled, self._seats[used][:, shapes]]), worth, self._dice)

        costs = self._problem.price + self._tolls @ self._rules.weights
        merit = seats @ self.worth / costs[groups] * self._rules.allow(groups, seats) * (self._affordable()[groups] > 0)
        self._merit[groups] = 0
        np.maximum.at(self._merit, groups, merit)
        best = np.argsort(-merit, kind="stable")[: min(np.count_nonzero(merit > 0.998), _NEW_PATTERNS)]
        best = np.union1d(best, (merit[:, None] * (seats[:, shapes] > 0)).argmax(axis=0))
        best = best[self._affordable()[groups[best]] > 0]
        return groups[best], seats[best]

    def _beginnings(self, shapes: Ints) -> tuple[Ints, Ints]:
        """A group and a first pod for each fresh node: every shape where it was poured, then mostly the groups that
        did best last time."""
        dice, able = self._dice, np.flatnonzero(self._affordable() > 0)
        able = able[np.argsort(-self._merit[able], kind="stable")]
        homes = (self._poured[:, shapes] * dice.random((len(self._poured), len(shapes))) ** 2).argmax(axis=0)
        favourites = np.resize(able[:_FAVOURITES], _TRIES * bool(len(able)))
        more = np.concatenate([favourites, dice.permutation(able[_FAVOURITES:])[:_OTHERS]])
        stake = (self.worth[shapes] + 1e-9) * self._left[shapes]
        firsts = dice.choice(len(shapes), len(more), p=stake / stake.sum())
        return np.concatenate([homes, more]), np.concatenate([np.arange(len(shapes)), firsts])

    def _add(self, groups: Ints, seats: Ints) -> bool:
        fresh = []
        keys = np.column_stack([groups, seats]).astype(np.int32)
        for index in np.flatnonzero(self._rules.allow(groups, seats)).tolist():
            if (key := keys[index].tobytes()) not in self._known:
                self._known.add(key)
                fresh.append(index)
        if not fresh:
            return False
        groups, seats = groups[fresh], seats[fresh]
        self._groups, self._seats = np.concatenate([self._groups, groups]), np.concatenate([self._seats, seats])
        columns = np.column_stack([seats, -self._rules.weights.T[groups] / self._rules.unit]).astype(np.float64)
        self._program.add(self._problem.price[groups], columns)
        return True

    def _floors(self) -> Floats:
        return np.concatenate([self._left, -self._room / self._rules.unit]).astype(np.float64)

    def _solve(self) -> None:
        (amounts, duals), shapes = self._program.solve(), len(self._left)
        self._amounts, self.worth = amounts[self._aids :], duals[:shapes]
        self._tolls = duals[shapes:] / self._rules.unit
