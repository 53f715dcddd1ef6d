"""Where the pods of a removed node go: to the first node with room, in a fixed order of preference.

`Trial.place` would test every node for each pod. But room only shrinks as pods are moved, so the search for a demand
can go on from where it last ended, and it nearly always ends within a few nodes. The answers are the same.
"""

from collections.abc import Collection
from functools import partial

import numpy as np

from trimtab.fit.trial import Trial
from trimtab.model.frozen import Resources
from trimtab.model.pod import Shape
from trimtab.plan.up.coupling import is_coupled
from trimtab.state.table import Ints, Mask

_BY_HAND = 48
"""How many nodes to try one by one, before arrays are quicker."""


class _Search:
    """For the nodes that are present and allowed, and have room for one demand."""

    def __init__(self, trial: Trial, rows: Ints, demand: Resources, allowed: Mask) -> None:
        self._trial, self._rows, self._allowed = trial, rows, allowed
        self._needs = [(trial.free(resource), amount) for resource, amount in demand.items()]
        self._scalar_needs = [(free.data, amount) for free, amount in self._needs]
        """The same as memory views, which give up one number at a time more quickly."""
        self._start = 0
        """There are none before this place in the order."""

    def first(self) -> int:
        if (found := self.first_from(self._start)) != self._start:
            self._trial.on_undo(partial(setattr, self, "_start", self._start))
            self._start = found
        return found

    def first_from(self, start: int) -> int:
        """A place in the order, which is past its end if there is no such node."""
        rows, present, allowed, width = self._rows, self._trial.present, self._allowed, 4 * _BY_HAND
        for place, row in enumerate(rows.data[start : start + _BY_HAND], start):
            for view, amount in self._scalar_needs:
                if view[row] < amount:
                    break
            else:
                if present[row] and allowed[row]:
                    return place
        start += _BY_HAND
        while len(some := rows[start : start + width]):
            able = present[some] & allowed[some]
            for free, amount in self._needs:
                able &= free[some] >= amount
            if able.any():
                return start + int(able.argmax())
            start, width = start + width, 4 * width
        return len(rows)


class Destinations:
    """No node may be added to the trial from here on."""

    def __init__(self, trial: Trial, rows: Ints) -> None:
        self._trial, self._rows = trial, rows
        self._searches: dict[tuple[Resources, int], _Search] = {}

    def among(self, rows: Collection[int]) -> Ints:
        """Those of them that are destinations still, in order."""
        return self._present()[np.isin(self._present(), list(rows))]

    def place(self, shape: Shape, count: int, avoided: Collection[int] = ()) -> list[int]:
        """The row of each pod that found one."""
        targets: list[int] = []
        # Several pods that mind each other are dealt out in turns, which is not the same as one after another.
        if count == 1 or not is_coupled(shape):
            while len(targets) < count and (row := self._next(shape, avoided)) is not None:
                self._trial.place_one(shape, row)
                targets.append(row)
        if len(targets) < count:
            rows = self._present()
            targets += self._trial.place(shape, count - len(targets), rows[~np.isin(rows, list(avoided))]).each_pod()
        return targets

    def _present(self) -> Ints:
        return self._rows[self._trial.present[self._rows]]

    def _next(self, shape: Shape, avoided: Collection[int]) -> int | None:
        """None if a short search does not find one."""
        trial = self._trial
        if (screens := trial.screens(shape)) is None:
            return None
        allowed = trial.allows(shape)
        if (search := self._searches.get((shape.demand, id(allowed)))) is None:
            search = self._searches[shape.demand, id(allowed)] = _Search(trial, self._rows, shape.demand, allowed)
        place = search.first()
        for _ in range(_BY_HAND):
            if place == len(self._rows) or (row := self._rows.item(place)) in trial.awaited:
                break
            if row not in avoided and (not screens or all(screen(row) for screen in screens)):
                return row
            place = search.first_from(place + 1)
        return None
