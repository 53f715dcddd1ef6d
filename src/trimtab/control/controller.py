"""The loop. One thread calls `step`; it does no I/O and reads no clock."""

import math
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, replace

from trimtab.accelerators.vendors import Vendors
from trimtab.control import resets, resizes, soft_taints
from trimtab.control.pacing import Pacing
from trimtab.control.removals import Removals
from trimtab.control.turn import Turn
from trimtab.model.commands import (
    CloudChanged,
    Command,
    Elected,
    Input,
    Lapsed,
    ListGroups,
    LoadState,
    Outcome,
    Resize,
    SaveStatus,
    SoftTaints,
    SteerNodes,
    Stopping,
    Terminate,
    UpdateStatuses,
    WatchState,
)
from trimtab.model.dra import Matcher
from trimtab.model.errors import CalledOff, Forbidden, NotFound, Refused
from trimtab.model.group import Listing, Oddity
from trimtab.model.memory import Memory
from trimtab.model.node import Node
from trimtab.model.notices import BackedOff, Failed, Holding, Notice, Planned, Took
from trimtab.model.objects import KINDS, Kind
from trimtab.model.plan import Candidate, Plan, Steer
from trimtab.model.policy import Policy
from trimtab.plan.planner import plan
from trimtab.state.store import Store

_CATCH_UP = 0.2
"""For the watches to show a write of ours."""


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
        self.leading = self._stopping = self._has_planned = self._lapsed = False
        self._loaded = not policy.write_status_configmap
        self._pacing = Pacing(policy)
        self._stale: dict[Kind, str] = dict.fromkeys(KINDS, "not listed yet")
        self._awaited: list[Command] = []
        """Reads, soft taints and status writes that are under way."""
        self._holding = self._fault = self._unsaved = ""
        self._reported: set[Oddity] = set()
        self._steered: set[str] = set()
        self._candidates: Sequence[Candidate] = ()

    def step(self, inputs: Sequence[Input], now: float) -> Step:
        turn = Turn(now, self.policy, self.memory)
        removals = Removals(turn, self.store)
        arrivals, controls = self.store.arrivals, self.store.controls

        # The brake is applied before any answer can lead to a write, and even while no plan can be made.
        for each in inputs:
            self._absorb(turn, each)
        self._brake(turn, removals)
        for each in inputs:
            if isinstance(each, Outcome):
                self._answered(turn, removals, each)
        self._brake(turn, removals)
        if self.store.arrivals != arrivals and self.policy.frequent_loops_enabled:
            self._pacing.await_burst(now)
        if self.store.controls != controls:
            self._pacing.decide_by(now)
        decided = self._is_time_to_decide(turn, removals) and self._decide(turn, removals)
        removals.advance(decided=decided, current=self._is_current())
        if self.leading and not self._awaits(SaveStatus):  # It holds the bookings, so it goes ahead of any purchase.
            resizes.send(turn)
        self._list_groups(turn)

        failures = (
            BackedOff(*each) for each in turn.memory.backoffs.items() if each not in self.memory.backoffs.items()
        )
        turn.notices += [each for each in failures if each.backoff.length]
        self.memory = turn.memory
        dues = (removal.due for removal in self.memory.removals.values() if removal.due is not None)
        return Step(
            turn.commands, turn.notices, min((at for at in (*dues, *self._pacing.times) if at > now), default=math.inf)
        )

    def _absorb(self, turn: Turn, news: Input) -> None:
        match news:
            case Outcome():
                pass
            case WatchState(kind, live=False):
                self._stale[kind] = news.problem
            case WatchState(kind):
                if self._stale.pop(kind, None) is not None:
                    self._pacing.await_burst(turn.now)  # What the watch missed is about to come in.
            case CloudChanged():
                self._pacing.list_by(turn.now)
            case Elected():
                self.leading, self._lapsed = not self._stopping, False
                self._pacing.list_by(turn.now)
            case Lapsed():
                self._lapsed = True
            case Stopping():
                self.leading, self._stopping = False, True
                self._ask(turn, soft_taints.clear(self._candidates, self.policy))
                self._candidates = ()
            case _:
                self.store.apply(news)

    def _brake(self, turn: Turn, removals: Removals) -> None:
        if self._stopping:
            removals.cancel_all("trimtab is stopping")
        for pause in self.store.controls.in_force(turn.now):
            resizes.drop_paused(turn, pause)
            if pause.direction == "down":
                removals.cancel_all("scale-down is paused", pause.group)

    def _answered(self, turn: Turn, removals: Removals, outcome: Outcome) -> None:
        command, result, error = outcome.command, outcome.result, outcome.error
        self._awaited = [each for each in self._awaited if each is not command]
        turn.notices.append(Took(command, outcome.seconds))
        if isinstance(command, LoadState | SaveStatus) and isinstance(error, Forbidden):
            self._cannot_store(turn, error)
        elif error and not isinstance(error, CalledOff):
            turn.notices.append(Failed(command, error))
        match command:
            case ListGroups():
                self._pacing.decide_by(turn.now)
                if isinstance(result, Listing):
                    self._listed(turn, removals, result)
            case LoadState():
                # After an outage it is asked for again: going on without would overwrite what is stored.
                self._loaded = error is None or isinstance(error, Forbidden | NotFound)
                self._pacing.decide_by(turn.now)
                if isinstance(result, Memory):
                    turn.memory = result
                    self._ask(turn, SaveStatus(None, result, turn.now))
            case SaveStatus() | SoftTaints() | UpdateStatuses():
                pass
            case SteerNodes():
                # More may have come meanwhile. But if it was the same again, the watch is behind, and haste is no use.
                steered, self._steered = self._steered, {each.uid for each in command.nodes}
                if error is None and steered != self._steered:
                    self._pacing.decide_by(turn.now + _CATCH_UP)
            case Resize():
                resizes.answered(turn, command, error)
            case _:
                removals.answered(outcome, current=self._is_current())
        if isinstance(command, Terminate) and error is None:
            resizes.terminated(turn, command.group)
        if isinstance(command, Resize | Terminate) and error is None:
            self._pacing.list_by(turn.now)
        elif isinstance(command, Resize) and isinstance(error, Refused) and command.size > command.expected:
            self._pacing.list_by(turn.now + 1)  # Soon, to try the next best group.

    def _cannot_store(self, turn: Turn, error: Forbidden) -> None:
        if not self._unsaved:
            self._unsaved = f"{error}. Until then, learned templates and purchases in flight are kept in memory only"
            turn.notices.append(Oddity("the status ConfigMap", self._unsaved))

    def _listed(self, turn: Turn, removals: Removals, listing: Listing) -> None:
        if self.policy.dry_run:  # The cooldown follows the live autoscaler's purchases.
            sizes = {group.name: group.size for group in self.store.cloud.groups}
            for group in (group for group in listing.groups if group.size > sizes.get(group.name, group.size)):
                turn.stamp("last_added", group.name)
        self.store.cloud, self._pacing.listed_at = listing, turn.now
        resizes.listed(turn, listing)
        removals.listed(listing)

    def _is_time_to_decide(self, turn: Turn, removals: Removals) -> bool:
        if not (self.leading and self._pacing.take_decision(turn.now, urgent=removals.awaits_decision())):
            return False
        if resizes.hold_decisions(turn) or not self._loaded or self._awaits(SteerNodes):
            return False  # The next listing brings us back here.
        cause = next((f"a watch is down: {problem}" for problem in self._stale.values()), "")
        if not cause and self._lapsed:
            cause = "the Lease could not be renewed"
        if not cause and self._pacing.is_listing_stale(turn.now):
            cause = "the node groups could not be listed"
        if cause and cause != self._holding and self._has_planned:
            turn.notices.append(Holding(cause))
        self._holding = cause
        if cause and self._has_planned:
            self._let_go(turn)
        return not cause

    def _let_go(self, turn: Turn) -> None:
        """With no plan to steer by, a node is better used as it comes than held."""
        held = [Steer(node.key, node.uid, ()) for node in self.store.all(Node).values() if node.held and node.ready]
        if held and not (self.policy.dry_run or self._lapsed):
            self._ask(turn, SteerNodes(held))

    def _decide(self, turn: Turn, removals: Removals) -> bool:
        if not self._has_planned:
            soft_taints.restore_timers(self.store.all(Node).values(), turn)
        resets.carry_out(self.store.controls, self.store.cloud.groups, turn)
        try:
            snapshot = replace(self.store.snapshot(), cloud=resizes.assumed(turn, self.store.cloud))
            decision = plan(snapshot, turn.memory, self.policy, turn.now)
        except Exception as error:
            # A crash would only meet the same objects again, and would leave drains half done meanwhile.
            if repr(error) != self._fault:
                turn.notices.append(
                    Holding(f"the planner failed; please report this: {traceback.format_exc()}", bug=True)
                )
            self._fault = repr(error)
            removals.cancel_all("the planner failed")
            self._let_go(turn)
            return False
        before, turn.memory, self._has_planned = turn.memory, decision.memory, True
        self._pacing.decide_by(decision.wake_at)
        turn.notices += [odd for odd in decision.plan.oddities if odd not in self._reported]
        self._reported = set(decision.plan.oddities)
        turn.notices.append(Planned(decision.plan, turn.memory, before, turn.now))
        if self.policy.dry_run:
            turn.remember(bookings=(), promises={}, replacement=None, settling=None, launches={})
        else:
            self._act(turn, removals, decision.plan)
        return True

    def _act(self, turn: Turn, removals: Removals, decided: Plan) -> None:
        for purchase in decided.in_launch_order:
            resizes.queue(turn, purchase.group, len(purchase.nodes))
        for each in decided.give_up:
            if each.unfilled and each.group.name not in turn.memory.resizes:
                resizes.queue(turn, each.group, -each.unfilled)
        removals.follow(decided)
        self._candidates = decided.candidates
        if decided.steer:
            self._ask(turn, SteerNodes(decided.steer))
        if not self._awaits(SoftTaints):
            self._ask(turn, soft_taints.mend(decided.candidates, turn))
        outdated = [each for each in decided.statuses if each.result(turn.now) != each.of.status]
        if outdated and not self._awaits(UpdateStatuses):
            self._ask(turn, UpdateStatuses(outdated, turn.now))
        urgent = decided.scale_up or any(
            getattr(turn.memory, name) != getattr(self.memory, name) for name in ("broken_drains", "replacement")
        )
        if urgent or (not self._awaits(SaveStatus) and self._pacing.take_save(turn.now)):
            self._ask(turn, SaveStatus(decided, turn.memory, turn.now))

    def _list_groups(self, turn: Turn) -> None:
        if self.leading and not self._awaits(ListGroups) and self._pacing.take_listing(turn.now):
            if not (self._loaded or self._awaits(LoadState)):
                self._ask(turn, LoadState())
            self._ask(turn, ListGroups())

    def _is_current(self) -> bool:
        return not (self._stale or self._lapsed)

    def _awaits(self, kind: type[Command]) -> bool:
        return any(isinstance(each, kind) for each in self._awaited)

    def _ask(self, turn: Turn, command: Command | None) -> None:
        unwanted = isinstance(command, SaveStatus) and (self.policy.dry_run or not self.policy.write_status_configmap)
        if command and not unwanted:
            self._awaited.append(command)
            turn.commands.append(command)
