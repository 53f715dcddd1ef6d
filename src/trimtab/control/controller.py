"""The loop. One thread calls `step`; it does no I/O and reads no clock."""

import math
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, replace

from trimtab.accelerators.vendors import Vendors
from trimtab.control import resets, resizes, soft_taints
from trimtab.control.errands import Errands
from trimtab.control.freshness import Freshness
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
from trimtab.model.objects import Drop, Put, Release, Replace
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
        self.leading = self._stopping = self._has_planned = False
        self._loaded = not policy.write_status_configmap
        self._pacing, self._freshness, self._errands = Pacing(policy), Freshness(), Errands()
        self._steered: set[str] = set()
        self._candidates: Sequence[Candidate] = ()
        # What has been reported, so that each is said once.
        self._doubt = self._bug = ""
        self._oddities: set[Oddity] = set()
        self._cannot_store = False

    def step(self, inputs: Sequence[Input], now: float) -> Step:
        turn = Turn(now, self.policy, self.memory)
        removals = Removals(turn, self.store)

        self._take_in(turn, removals, inputs)
        decided = self._is_time_to_decide(turn, removals) and self._is_safe_to_decide(turn)
        decided = decided and self._decide(turn, removals)
        removals.advance(decided=decided, current=self._freshness.current)
        if self.leading and not self._errands.awaits(SaveStatus):  # It holds the bookings, so purchases wait for it.
            resizes.send(turn)
        self._list_groups(turn)

        turn.notices += _new_backoffs(self.memory, turn.memory)
        self.memory = turn.memory
        return Step(turn.commands, turn.notices, self._wake_at(now))

    def _take_in(self, turn: Turn, removals: Removals, inputs: Sequence[Input]) -> None:
        arrivals, controls = self.store.arrivals, self.store.controls
        for each in inputs:
            self._absorb(turn, each)
        # The brake is applied before any answer can lead to a write, and even while no plan can be made.
        self._brake(turn, removals)
        for each in inputs:
            if isinstance(each, Outcome):
                self._answered(turn, removals, each)
        self._brake(turn, removals)
        if self.store.arrivals != arrivals and self.policy.frequent_loops_enabled:
            self._pacing.await_burst(turn.now)
        if self.store.controls != controls:
            self._pacing.decide_by(turn.now)

    def _absorb(self, turn: Turn, news: Input) -> None:
        match news:
            case Put() | Drop() | Replace() | Release():
                self.store.apply(news)
            case WatchState():
                if self._freshness.note(news):
                    self._pacing.await_burst(turn.now)  # What the watch missed is about to come in.
            case CloudChanged():
                self._pacing.list_by(turn.now)
            case Elected():
                self.leading, self._freshness.lapsed = not self._stopping, False
                self._pacing.list_by(turn.now)
            case Lapsed():
                self._freshness.lapsed = True
            case Stopping():
                self.leading, self._stopping = False, True
                self._errands.ask(turn, soft_taints.clear(self._candidates, self.policy))
                self._candidates = ()

    def _brake(self, turn: Turn, removals: Removals) -> None:
        if self._stopping:
            removals.cancel_all("trimtab is stopping")
        for pause in self.store.controls.in_force(turn.now):
            resizes.drop_paused(turn, pause)
            if pause.direction == "down":
                removals.cancel_all("scale-down is paused", pause.group)

    def _answered(self, turn: Turn, removals: Removals, outcome: Outcome) -> None:
        command, result, error = outcome.command, outcome.result, outcome.error
        self._errands.answered(command)
        turn.notices.append(Took(command, outcome.seconds))
        if isinstance(command, LoadState | SaveStatus) and isinstance(error, Forbidden):
            self._go_without_storing(turn, error)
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
                    self._errands.ask(turn, SaveStatus(None, result, turn.now))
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
                removals.answered(outcome, current=self._freshness.current)
        if isinstance(command, Terminate) and error is None:
            resizes.terminated(turn, command.group)
        if isinstance(command, Resize | Terminate) and error is None:
            self._pacing.list_by(turn.now)
        elif isinstance(command, Resize) and isinstance(error, Refused) and command.size > command.expected:
            self._pacing.list_by(turn.now + 1)  # Soon, to try the next best group.

    def _go_without_storing(self, turn: Turn, error: Forbidden) -> None:
        if not self._cannot_store:
            self._cannot_store = True
            message = f"{error}. Until then, learned templates and purchases in flight are kept in memory only"
            turn.notices.append(Oddity("the status ConfigMap", message))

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
        # If it is held up, the next listing brings us back here.
        return self._loaded and not (resizes.hold_decisions(turn) or self._errands.awaits(SteerNodes))

    def _is_safe_to_decide(self, turn: Turn) -> bool:
        doubt = self._freshness.doubt(stale_listing=self._pacing.is_listing_stale(turn.now))
        if doubt and self._has_planned:
            if doubt != self._doubt:
                turn.notices.append(Holding(doubt))
            self._let_go(turn)
        self._doubt = doubt
        return not doubt

    def _let_go(self, turn: Turn) -> None:
        """With no plan to steer by, a node is better used as it comes than held."""
        held = [Steer(node.key, node.uid, ()) for node in self.store.all(Node).values() if node.held and node.ready]
        if held and not (self.policy.dry_run or self._freshness.lapsed):
            self._errands.ask(turn, SteerNodes(held))

    def _decide(self, turn: Turn, removals: Removals) -> bool:
        if not self._has_planned:
            soft_taints.restore_timers(self.store.all(Node).values(), turn)
        resets.carry_out(self.store.controls, self.store.cloud.groups, turn)
        try:
            snapshot = replace(self.store.snapshot(), cloud=resizes.assumed(turn, self.store.cloud))
            decision = plan(snapshot, turn.memory, self.policy, turn.now)
        except Exception as error:
            # A crash would only meet the same objects again, and would leave drains half done meanwhile.
            if repr(error) != self._bug:
                cause = f"the planner failed; please report this: {traceback.format_exc()}"
                turn.notices.append(Holding(cause, bug=True))
            self._bug = repr(error)
            removals.cancel_all("the planner failed")
            self._let_go(turn)
            return False
        before, turn.memory, self._has_planned = turn.memory, decision.memory, True
        self._pacing.decide_by(decision.wake_at)
        turn.notices += [odd for odd in decision.plan.oddities if odd not in self._oddities]
        self._oddities = set(decision.plan.oddities)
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
            self._errands.ask(turn, SteerNodes(decided.steer))
        if not self._errands.awaits(SoftTaints):
            self._errands.ask(turn, soft_taints.mend(decided.candidates, turn))
        outdated = [each for each in decided.statuses if each.result(turn.now) != each.of.status]
        if outdated and not self._errands.awaits(UpdateStatuses):
            self._errands.ask(turn, UpdateStatuses(outdated, turn.now))
        old, new = self.memory, turn.memory
        urgent = decided.scale_up or (new.broken_drains, new.replacement) != (old.broken_drains, old.replacement)
        if urgent or (not self._errands.awaits(SaveStatus) and self._pacing.take_save(turn.now)):
            self._errands.ask(turn, SaveStatus(decided, turn.memory, turn.now))

    def _list_groups(self, turn: Turn) -> None:
        if self.leading and not self._errands.awaits(ListGroups) and self._pacing.take_listing(turn.now):
            if not (self._loaded or self._errands.awaits(LoadState)):
                self._errands.ask(turn, LoadState())
            self._errands.ask(turn, ListGroups())

    def _wake_at(self, now: float) -> float:
        dues = (removal.due for removal in self.memory.removals.values() if removal.due is not None)
        return min((at for at in (*dues, *self._pacing.times) if at > now), default=math.inf)


def _new_backoffs(old: Memory, new: Memory) -> list[Notice]:
    changed = ((group, backoff) for group, backoff in new.backoffs.items() if backoff != old.backoffs.get(group))
    return [BackedOff(group, backoff) for group, backoff in changed if backoff.length]
