"""The smallest changes that turn an answer. A change is only a guess until a plan made with it bears it out.

Each refusal suggests changes. The lightest is tried first, and the refusal that it uncovers suggests the next.
"""

import heapq
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple, Protocol

from trimtab.model.plan import Plan
from trimtab.report.explain.case import Case

_LIFTED = 1 << 30
_LONGEST = 6
"""The most changes in one fix."""
_ALIKE = 2
"""How many changes of one sort are tried for one plan."""
_MARGIN = 5
"""A fix that is this much heavier than the lightest is not worth telling."""


@dataclass(frozen=True)
class Change:
    code: str
    text: str
    weight: float
    """How much it asks of a person: about 1 to raise a maximum, and 5 to do without something."""
    apply: Callable[[Case], Case]
    """It does what the text says and no more, since the changes before it may be taken out again."""
    scope: frozenset[str] = frozenset()
    """The groups whose refusals it is meant for. Empty for all."""
    limit: "Limit | None" = None
    note: str = ""


class Limit(NamedTuple):
    """It is first lifted altogether, and then brought down as far as the answer allows."""

    value: int
    raised: Callable[[int], Change]
    used: Callable[[Plan], int] | None = None
    """How much of it a plan takes, where that can be read off."""

    @property
    def lifted(self) -> Change:
        return replace(self.raised(self.value + _LIFTED), limit=self)


class Question(Protocol):
    def outcome(self, case: Case) -> str:
        """What has become of the subject. Empty while the answer has not turned."""

    def changes(self, case: Case, scope: frozenset[str]) -> Iterable[Change]: ...


class Fix(NamedTuple):
    changes: Sequence[Change]
    outcome: str
    case: Case
    """With the changes."""

    @property
    def texts(self) -> list[str]:
        return [each.text for each in self.changes]


class _OutOfPlans(Exception):
    """No more plans may be made."""


class Search:
    def __init__(
        self, case: Case, question: Question, most_plans: int = 60, has_time: Callable[[], bool] = lambda: True
    ) -> None:
        self._case, self._question = case, question
        self._plans_left, self._has_time = most_plans, has_time
        self._afresh = case.with_memory(unmovable={})  # A change may well overturn those findings.
        self.dead_end: Fix | None = None
        """The lightest changes after which there was nothing more to try."""

    def fixes(self, most: int = 3) -> list[Fix]:
        found: list[Fix] = []
        with suppress(_OutOfPlans):
            for fix in itertools.islice(self._find(found), most):
                found.append(fix)
        return found

    def _find(self, found: list[Fix]) -> Iterator[Fix]:
        queue: list[tuple[float, int, tuple[Change, ...], Case]] = []
        seen: set[frozenset[str]] = set()
        lightest = math.inf

        def branch(chain: tuple[Change, ...], case: Case, start: Case) -> bool:
            """Queue the chain with each change that `case` suggests, to be made on `start`. False if there is none."""
            scope = next((each.scope for each in reversed(chain) if each.scope), frozenset[str]())
            changes = list(_shortlist(self._question.changes(case, scope)))
            for change in changes:
                longer = (*chain, change)
                if (texts := frozenset(each.text for each in longer)) not in seen:
                    seen.add(texts)
                    heapq.heappush(queue, (sum(each.weight for each in longer), len(seen), longer, start))
            return bool(changes)

        branch((), self._case, self._afresh)
        while queue and queue[0][0] <= lightest + _MARGIN:
            weight, _, chain, before = heapq.heappop(queue)
            if any(_codes(fix.changes) < _codes(chain) for fix in found):
                continue
            fix = self._check(chain, chain[-1].apply(before))
            if fix.outcome:
                lightest = min(lightest, weight)
                fix = self._tightened(self._pruned(fix))
                if fix.texts not in (old.texts for old in found):
                    yield fix
            elif len(chain) == _LONGEST or not branch(chain, fix.case, fix.case):
                self.dead_end = self.dead_end or fix

    def _check(self, chain: Sequence[Change], case: Case | None = None) -> Fix:
        """`case` is the one with these changes, if that is at hand."""
        if not (self._plans_left and self._has_time()):
            raise _OutOfPlans
        self._plans_left -= 1
        case = case or reduce(lambda so_far, change: change.apply(so_far), chain, self._afresh)
        return Fix(chain, self._question.outcome(case), case)

    def _pruned(self, fix: Fix) -> Fix:
        """A later change may have made an earlier one needless."""
        for needless in fix.changes[:-1]:
            shorter = self._check([each for each in fix.changes if each is not needless])
            if shorter.outcome:
                fix = shorter
        return fix

    def _tightened(self, fix: Fix) -> Fix:
        for index, change in enumerate(fix.changes):
            if change.limit:
                fix = self._lowest(fix, index, change.limit)
        return fix

    def _lowest(self, fix: Fix, index: int, limit: Limit) -> Fix:
        """A bisection, which first tries what the lifted plan took, and then small rises."""

        def at(value: int, note: str = "") -> list[Change]:
            return [*fix.changes[:index], replace(limit.raised(value), note=note), *fix.changes[index + 1 :]]

        low, high, best = limit.value, limit.value + _LIFTED, fix
        enough = limit.used(fix.case.plan) if limit.used else 0
        guesses = itertools.chain((enough, enough - 1), (limit.value + 4**power for power in range(15)))
        while high - low > 1:
            value = next((each for each in guesses if low < each < high), (low + high) // 2)
            try:
                tried = self._check(at(value))
            except _OutOfPlans:
                if high != enough:  # That one will do, though a lower might too.
                    raise
                break
            if tried.outcome:
                high, best = value, tried
            else:
                low = value
        more = best.case.plan.unplaced_count - fix.case.plan.unplaced_count
        note = f"{enough} would place {more:,} more of the waiting pods" if more > 0 and enough > high else ""
        return best._replace(changes=at(high, note))


def _shortlist(changes: Iterable[Change]) -> Iterator[Change]:
    """Each once, for all the groups that suggest it."""
    merged: dict[str, Change] = {}
    for change in sorted(changes, key=lambda each: each.weight):
        first = merged.get(change.text, change)
        merged[change.text] = replace(first, scope=first.scope | change.scope)
    sorts: Counter[str] = Counter()
    for change in merged.values():
        sorts[change.code] += 1
        if sorts[change.code] <= _ALIKE:
            yield change


def _codes(changes: Iterable[Change]) -> Counter[str]:
    return Counter(each.code for each in changes)
