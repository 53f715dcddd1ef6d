"""AWS's prices for the types in use, fetched in the background so that a listing need not wait for them.

Cluster Autoscaler's policy allows neither call, so a failure costs one message and no more.
"""

import math
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from trimtab.cloud.aws.estimate import estimate_machine
from trimtab.cloud.aws.price_calls import on_demand_price, spot_prices
from trimtab.cloud.aws.session import Session
from trimtab.cloud.prices import ByZone, PriceList
from trimtab.model.errors import Forbidden, Refused, TrimtabError
from trimtab.model.group import CapacityType, Listing, NodeGroup, Oddity
from trimtab.model.node import OS

_CALLS = {"on-demand": on_demand_price, "spot": spot_prices}
_LIFETIME = {"on-demand": 12 * 3600, "spot": 1800}
_AFTER_REFUSAL, _AFTER_OUTAGE = 900, 60
_WORKERS = 4


class _Question(NamedTuple):
    name: str
    market: CapacityType
    windows: bool


class Pricing:
    def __init__(
        self, session: Session, prices: PriceList, patience: float = 4, clock: Callable[[], float] = time.monotonic
    ) -> None:
        """The first listing that needs prices waits up to `patience` seconds for them. No later one waits."""
        self._session, self._prices = session, prices
        self._patience, self._clock = patience, clock
        self._changed = threading.Condition()
        self._answers: dict[_Question, ByZone] = {}
        self._failures: dict[_Question, str] = {}
        self._due: dict[_Question, float] = {}
        self._queue: list[_Question] = []
        self._workers = 0

    def apply(self, listing: Listing) -> Listing:
        """The same groups, at the best prices known."""
        with self._changed:
            asked: set[_Question] = set()
            first = not self._due
            groups = [self._priced(group, asked) for group in listing.groups]
            if first and asked:
                self.settle(self._patience)
                asked.clear()
                groups = [self._priced(group, asked) for group in listing.groups]
            causes = sorted({self._failures[question] for question in asked & self._failures.keys()})
        oddities = list(listing.oddities)
        if causes:
            message = f"{'. '.join(causes)}. Earlier prices or estimates stand in, unless --prices gives them"
            oddities.append(Oddity("prices", message))
        return replace(listing, groups=tuple(groups), oddities=tuple(oddities))

    def settle(self, seconds: float) -> None:
        """Wait, for so long at most, until nothing is being fetched."""
        with self._changed:
            self._changed.wait_for(lambda: not self._workers, seconds)

    def _priced(self, group: NodeGroup, asked: set[_Question]) -> NodeGroup:
        machines = {machine.name: machine for machine in group.machines}

        def quote(name: str, market: CapacityType) -> ByZone:
            question = _Question(name, market, machines[name].labels.get(OS) == "windows")
            asked.add(question)
            self._ask_if_due(question)
            return self._answers.get(question, {})

        price = self._prices.price(
            list(machines), group.zones, group.capacity_type, lambda name: estimate_machine(machines[name]), quote
        )
        return replace(group, price=price)

    def _ask_if_due(self, question: _Question) -> None:
        if self._clock() < self._due.get(question, -math.inf):
            return
        self._due[question] = math.inf
        self._queue.append(question)
        if self._workers < _WORKERS:
            self._workers += 1
            # Not a pool's thread, which would keep a one-shot command from exiting while a call hangs.
            threading.Thread(target=self._work, name="prices", daemon=True).start()

    def _work(self) -> None:
        while question := self._next():
            try:
                answer = _CALLS[question.market](self._session, question.name, question.windows)
            except TrimtabError as error:
                self._failed(question, error)
            else:
                self._answered(question, answer)

    def _next(self) -> _Question | None:
        with self._changed:
            if self._queue:
                return self._queue.pop(0)
            self._workers -= 1
            self._changed.notify_all()
            return None

    def _answered(self, question: _Question, answer: ByZone) -> None:
        with self._changed:
            self._answers[question] = {**self._answers.get(question, {}), **answer}
            self._failures.pop(question, None)
            self._due[question] = self._clock() + _LIFETIME[question.market]

    def _failed(self, question: _Question, error: TrimtabError) -> None:
        refused = isinstance(error, Refused)
        with self._changed:
            # A denial or an outage would meet the rest of that market's questions too. Another refusal may not.
            shared = isinstance(error, Forbidden) or not refused
            alike = {each for each in self._queue if shared and each.market == question.market}
            self._queue = [each for each in self._queue if each not in alike]
            for each in (question, *alike):
                self._failures[each] = str(error)
                self._due[each] = self._clock() + (_AFTER_REFUSAL if refused else _AFTER_OUTAGE)
