"""Column generation, and a dive from its fractional answer to whole nodes.

The master program buys patterns to cover the pods. Its duals say what a pod of each shape is worth, and a node that
carries more worth than it costs is a new pattern. Work is counted in rounds, never in time, so a replay agrees.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from trimtab.plan.packing.exact import solve_exactly
from trimtab.plan.packing.farley import sweep
from trimtab.plan.packing.filling import fill
from trimtab.plan.packing.lp import Program
from trimtab.plan.packing.problem import Pattern, Problem, Rules
from trimtab.state.table import Floats, Ints

_TRIES, _FAVOURITES, _NEW_PATTERNS = 160, 8, 60
_WIDEST_STEP, _NARROWEST_STEP = 0.1, 0.005
_SEARCHES, _WIDTH = 5, 30
_URGENCY, _MOST_TIERS = 20, 4
"""A pod counts as so many of the next lower priority, among the highest few."""
_MOST_STEPS = 30
_FEW_PODS = 20
_LOTS = 1 << 40


class Master:
    """Its variables are, in order: pods that go without, pods in surplus, swaps, and patterns."""

    def __init__(self, problem: Problem, rules: Rules) -> None:
        self._problem, self._rules, self._dice = problem, rules, np.random.default_rng(0)
        self._left, self._room = problem.counts.copy(), rules.room.copy()
        caps, shapes = problem.caps(self._left), len(self._left)
        each = np.where(caps > 0, problem.price[:, None] / np.maximum(caps, 1), np.inf)
        self.worth: Floats = each.min(axis=0) * 0.85
        self._tolls, self._amounts = np.zeros(len(self._room)), np.zeros(0)
        self._merit = np.zeros(len(problem.price))
        """How good each group's last nodes were."""

        one = np.eye(shapes, shapes + len(self._room))
        larger, smaller = problem.swaps()
        aids = np.vstack([one, -one, one[smaller] - one[larger]])
        self._program, self._aids = Program(self._floors()), len(aids)
        self._program.add(np.zeros(len(aids)), aids)
        self._groups, self._seats = np.zeros(0, np.int64), np.zeros((0, shapes), np.int64)
        self._known: set[bytes] = set()
        self._add(each.argmin(axis=0), np.diag(caps[each.argmin(axis=0), np.arange(shapes)]))

    def explore(self, quick: int, thorough: int) -> Floats:
        """Gather patterns for so many rounds of each kind. Returns the worths that they settle on.

        Left alone, the duals swing wildly and take hundreds of rounds. So each may move only a step, which is what
        pods without and in surplus at near their worth come to; and swaps keep a larger pod from being worth less.
        """
        self._program.set_ceilings(np.concatenate([np.full(len(self._left), np.inf), self._left]))
        for turn, step in enumerate(np.geomspace(_WIDEST_STEP, _NARROWEST_STEP, quick + thorough)):
            self._add(*self._filled())
            if turn >= quick:
                self._add(*self._searched())
            self._program.set_costs(np.concatenate([self.worth * (1 + step), -self.worth * (1 - step)]))
            self._solve()
        return self.worth

    def dive(self, rounds: int) -> Iterator[tuple[int, Pattern]]:
        """Whole nodes, each with how many of it. Some pods may be left when the steps run out."""
        # From here on a pod goes without only if the limits leave no way.
        tiers = np.unique(self._rules.priority, return_inverse=True)[1]
        urgency = _URGENCY ** np.maximum(tiers - max(tiers.max() - _MOST_TIERS + 1, 0), 0)
        self._program.set_costs(100 * self._problem.price.max() * urgency)
        for _ in range(_MOST_STEPS):
            if not self._left.any():
                return
            if ending := self._ending():
                yield from ending
                return
            self._narrow()
            for turn in range(rounds):
                swapped = self._add(*self._swapped())
                if not (((turn % 3 == 0 or not swapped) and self._add(*self._filled())) or swapped):
                    break
                self._solve()
            if self._amounts.max(initial=0) < 1e-6:
                return
            whole, rounds = np.floor(self._amounts + 1e-6).astype(np.int64), 1
            if not whole.any():  # The more is left, the bolder the step.
                whole[np.argsort(-self._amounts, kind="stable")[: 1 + int(self._amounts.sum()) // 10]] = 1
            for column in np.flatnonzero(whole).tolist():
                group, seats = int(self._groups[column]), self._seats[column]
                nodes = min(int(whole[column]), int(self._affordable()[group]))
                self._left = np.maximum(self._left - nodes * seats, 0)
                self._room -= nodes * self._rules.weights[:, group]
                yield nodes, (group, seats)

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
        allowed = np.concatenate([np.arange(self._aids) < len(self._left), usable])
        self._program.set_ceilings(np.where(allowed, np.inf, 0))
        self._program.set_floors(self._floors())
        self._solve()

    def _affordable(self) -> Ints:
        weights = self._rules.weights
        most: Ints = np.where(weights > 0, self._room[:, None] // np.maximum(weights, 1), _LOTS).min(
            axis=0, initial=_LOTS
        )
        return most

    @property
    def _costs(self) -> Floats:
        return self._problem.price + self._tolls @ self._rules.weights

    def _filled(self) -> tuple[Ints, Ints]:
        """A node of every group, and many of those that did best last time."""
        able = np.flatnonzero(self._affordable() > 0)
        tries = np.resize(able[np.argsort(-self._merit[able], kind="stable")[:_FAVOURITES]], _TRIES * bool(len(able)))
        groups = np.concatenate([able, tries])
        firsts = np.concatenate([np.full(len(able), -1), self._dice.choice(np.flatnonzero(self._left), len(tries))])
        seats = fill(self._problem, groups, firsts, self._left, self.worth, self._dice)
        merit = seats @ self.worth / self._costs[groups] * self._rules.allow(groups, seats)
        self._merit[:] = 0
        np.maximum.at(self._merit, groups, merit)
        best = np.argsort(-merit, kind="stable")[: min(np.count_nonzero(merit > 0.998), _NEW_PATTERNS)]
        return groups[best], seats[best]

    def _swapped(self) -> tuple[Ints, Ints]:
        """The known patterns, with each seat given to the shape of most worth that could take it."""
        problem = self._problem
        heirs = (problem.covers * self.worth * (self._left > 0)).argmax(axis=1)
        heirs = np.where(problem.covers[np.arange(len(heirs)), heirs], heirs, np.arange(len(heirs)))
        merit = self._seats @ self.worth[heirs] / self._costs[self._groups]
        best = np.argsort(-merit, kind="stable")[: min(np.count_nonzero(merit > 1.001), 3 * _NEW_PATTERNS)]
        seats = self._seats[best] @ np.eye(len(heirs))[heirs]
        return self._groups[best], np.minimum(seats.astype(np.int64), problem.caps(self._left)[self._groups[best]])

    def _searched(self) -> tuple[Ints, Ints]:
        likely = np.argsort(-self._merit, kind="stable")[: 2 * _SEARCHES]
        found = sweep(
            replace(self._problem, price=self._costs).among(likely), self.worth, searches=_SEARCHES, width=_WIDTH
        )
        return likely[found.groups], found.seats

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
        self._amounts, self.worth, self._tolls = (
            amounts[self._aids :],
            duals[:shapes],
            duals[shapes:] / self._rules.unit,
        )
