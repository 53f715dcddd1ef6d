"""The loop. One thread calls `step`; it does no I/O and reads no clock."""

import math
import traceback
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from trimtab.accelerators.vendors import Vendors
from trimtab.control import resizes
from trimtab.control.removals import Removals
from trimtab.control.turn import Turn
from trimtab.model.commands import (
    Command,
    Elected,
    Input,
    ListGroups,
    LoadBookings,
    Outcome,
    Resize,
    SaveStatus,
    Stopping,
    Terminate,
    WatchState,
)
from trimtab.model.dra import Matcher
from trimtab.model.errors import Refused
from trimtab.model.group import Listing, Oddity
from trimtab.model.memory import Memory
from trimtab.model.notices import Failed, Holding, Notice, Planned
from trimtab.model.objects import KINDS, Kind
from trimtab.model.plan import Plan
from trimtab.model.policy import Policy
from trimtab.plan.planner import plan
from trimtab.state.store import Store

_BURST_GAP = 0.5
_BURST_LIMIT = 2
"""Pods that arrive together pack better together, so wait for a gap, but no longer than the limit."""


@dataclass(frozen=True, slots=True)
class Step:
    commands: Sequence[Command]
    notices: Sequence[Notice]
    wake_at: float


class Controller:
    def __init__(self, policy: Policy, vendors: Vendors, matches: Matcher) -> None:
        self.policy = policy
        self.store = Store(policy, vendors, matches)
        self.memory = Memory()
        self.leading = self._stopping = False
        self._stale: dict[Kind, str] = dict.fromkeys(KINDS, "not listed yet")
        self._awaited: list[Command] = []
        """Reads and status writes that are under way."""
        self._listed_at = self._saved_at = self._not_before = -math.inf
        self._list_at = self._decide_at = math.inf
        self._burst_began: float | None = None
        self._holding = self._fault = ""
        self._reported: set[Oddity] = set()

    def step(self, inputs: Iterable[Input], now: float) -> Step:
        turn = Turn(now, self.policy, self.memory)
        removals = Removals(turn, self.store)
        arrivals = self.store.arrivals

        for each in inputs:
            self._absorb(turn, removals, each)
        if self.store.arrivals != arrivals:
            self._await_burst(now)
        decided = self._is_time_to_decide(turn, removals) and self._decide(turn, removals)
        removals.advance(decided=decided)
        self._list_groups(turn)

        self.memory = turn.memory
        return Step(turn.commands, turn.notices, self._wake_at(now))

    def _absorb(self, turn: Turn, removals: Removals, news: Input) -> None:
        match news:
            case Outcome():
                self._answered(turn, removals, news)
            case WatchState(kind, live=False):
                self._stale[kind] = news.problem
            case WatchState(kind):
                if self._stale.pop(kind, None) is not None:
                    self._await_burst(turn.now)  # What the watch missed is about to come in.
            case Elected() if self._stopping:
                pass
            case Elected():
                self.leading, self._list_at = True, turn.now
                if self.policy.write_status_configmap:
                    self._ask(turn, LoadBookings())
            case Stopping():
                self.leading, self._stopping = False, True
                removals.cancel_all("trimtab is stopping")
            case _:
                self.store.apply(news)

    def _answered(self, turn: Turn, removals: Removals, outcome: Outcome) -> None:
        command, result, error = outcome.command, outcome.result, outcome.error
        self._awaited = [each for each in self._awaited if each is not command]
        if error:
            turn.notices.append(Failed(command, error))
        match command:
            case ListGroups() if isinstance(result, Listing):
                self.store.cloud, self._listed_at, self._decide_at = result, turn.now, turn.now
                resizes.listed(turn, result)
                removals.listed(result)
            case ListGroups():
                self._decide_at = turn.now
            case LoadBookings() if isinstance(result, tuple):
                turn.remember(bookings=result)
            case LoadBookings() | SaveStatus():
                pass
            case Resize():
                resizes.answered(turn, command, error)
            case _:
                removals.answered(outcome)
        if isinstance(command, Resize | Terminate) and error is None:
            self._list_at = turn.now
        elif isinstance(command, Resize) and isinstance(error, Refused):
            self._list_at = min(self._list_at, turn.now + 1)  # Soon, to try the next best group.

    def _await_burst(self, now: float) -> None:
        if self._burst_began is None:
            self._burst_began = now
        self._not_before = min(now + _BURST_GAP, self._burst_began + _BURST_LIMIT)
        self._decide_at = min(self._decide_at, self._not_before)

    def _is_time_to_decide(self, turn: Turn, removals: Removals) -> bool:
        due = turn.now >= self._decide_at or removals.awaits_decision()
        if not (self.leading and due and turn.now >= self._not_before):
            return False
        self._decide_at, self._burst_began = math.inf, None
        if turn.memory.resizes or LoadBookings() in self._awaited:
            return False  # The next listing brings us back here.
        cause = self._staleness(turn.now)
        if cause and cause != self._holding and self._saved_at > -math.inf:
            turn.notices.append(Holding(cause))
        self._holding = cause
        return not cause

    def _staleness(self, now: float) -> str:
        for problem in self._stale.values():
            return f"a watch is down: {problem}"
        if now > self._listed_at + max(3 * self.policy.scan_interval, resizes.READ_LAG):
            return "the node groups could not be listed"
        return ""

    def _decide(self, turn: Turn, removals: Removals) -> bool:
        try:
            decision = plan(self.store.snapshot(), turn.memory, self.policy, turn.now)
        except Exception as error:
            # A crash would only meet the same objects again, and would leave drains half done meanwhile.
            if repr(error) != self._fault:
                turn.notices.append(Holding(f"the planner failed; please report this: {traceback.format_exc()}"))
            self._fault = repr(error)
            removals.cancel_all("the planner failed")
            return False
        turn.memory, self._decide_at = decision.memory, decision.wake_at
        turn.notices += [odd for odd in decision.plan.oddities if odd not in self._reported]
        self._reported = set(decision.plan.oddities)
        turn.notices.append(Planned(decision.plan, turn.memory))

        self._save_status(turn, decision.plan)
        for purchase in decision.plan.scale_up:
            resizes.start(turn, purchase.group, len(purchase.nodes))
        for each in decision.plan.give_up:
            if each.unfilled and each.group.name not in turn.memory.resizes:
                resizes.start(turn, each.group, -each.unfilled)
        removals.follow(decision.plan)
        return True

    def _save_status(self, turn: Turn, decided: Plan) -> None:
        """It holds the bookings, so it goes out ahead of any purchase."""
        busy = any(isinstance(each, SaveStatus) for each in self._awaited)
        if decided.scale_up or (not busy and turn.now >= self._saved_at + self.policy.scan_interval / 2):
            self._saved_at = turn.now
            if self.policy.write_status_configmap:
                self._ask(turn, SaveStatus(decided, turn.memory, turn.now))

    def _list_groups(self, turn: Turn) -> None:
        if self.leading and turn.now >= self._list_at and ListGroups() not in self._awaited:
            self._list_at = turn.now + self.policy.scan_interval
            self._ask(turn, ListGroups())

    def _ask(self, turn: Turn, command: Command) -> None:
        self._awaited.append(command)
        turn.commands.append(command)

    def _wake_at(self, now: float) -> float:
        times = [removal.due for removal in self.memory.removals.values() if removal.due is not None]
        times += [self._list_at, self._decide_at, self._not_before]
        return min((time for time in times if time > now), default=math.inf)
