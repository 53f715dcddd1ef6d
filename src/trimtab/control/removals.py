"""The life of a node's removal.

    TAINTING    the taint lands                         -> SETTLING
    SETTLING    the scheduler has had time to see it    -> CHECKING
    CHECKING    a fresh read shows no surprise          -> EVICTING, or TERMINATING if the node is empty
    EVICTING    the pods are gone                       -> CONFIRMING
    CONFIRMING  a fresh read agrees                     -> TERMINATING
    TERMINATING the cloud answers                       -> TERMINATED
    TERMINATED  a listing shows the instance going      -> done

Any failure or surprise leads to RELEASING, where the taint comes off, and RELEASED, until the cache shows that.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from trimtab.control.resizes import READ_LAG
from trimtab.control.turn import Turn
from trimtab.model.commands import Evict, MarkNode, Outcome, Reading, ReadNode, ReleaseNode, Terminate
from trimtab.model.errors import NotFound, Refused, TrimtabError, TryLater
from trimtab.model.group import Listing
from trimtab.model.memory import CLOUD_ERROR, Phase, Removal, back_off
from trimtab.model.notices import Evicted, RemovalCancelled, RemovalStarted, Removed
from trimtab.model.plan import Plan, ScaleDown
from trimtab.model.pod import Pod
from trimtab.model.reasons import Why
from trimtab.plan.blockers import Evictions, displaced
from trimtab.state.store import Store

_RETRY = 10
_CANCELLABLE = (Phase.TAINTING, Phase.SETTLING, Phase.CHECKING, Phase.EVICTING, Phase.CONFIRMING)


class Removals:
    def __init__(self, turn: Turn, store: Store) -> None:
        self._turn, self._store = turn, store

    def _all(self) -> list[Removal]:
        return list(self._turn.memory.removals.values())

    def follow(self, plan: Plan) -> None:
        """Start what the plan asks for, as far as the limits on parallel removals allow."""
        turn, policy = self._turn, self._turn.policy
        for removal in self._all():
            if removal.node in plan.stranded:
                self._cancel(removal, str(plan.stranded[removal.node]))
        for stale in plan.release:
            self._cancel(self._new(stale), "its removal taint is a leftover, and is coming off", failed=False)
        for each in plan.give_up:
            for instance in each.instances:
                self._terminate(Removal(each.group.name, instance, "", "", (), Phase.TERMINATING, turn.now))
        for due in plan.scale_down:
            active = [removal for removal in self._all() if removal.phase in (*_CANCELLABLE, Phase.TERMINATING)]
            if len(active) >= policy.max_scale_down_parallelism:
                break
            drains = sum(bool(removal.pods) for removal in active)
            if due.instance in turn.memory.removals or (due.moves and drains >= policy.max_drain_parallelism):
                continue
            removal = self._enter(self._new(due), Phase.TAINTING)
            turn.commands.append(MarkNode(due.node.key, due.node.uid, policy.cordon_node_before_terminating, turn.now))
            turn.notices.append(RemovalStarted(removal))
            turn.remember(last_removed=turn.now)

    def answered(self, outcome: Outcome) -> None:
        command, error = outcome.command, outcome.error
        if isinstance(command, Terminate):
            self._terminated(self._turn.memory.removals[command.instance], error)
            return
        assert isinstance(command, MarkNode | ReleaseNode | ReadNode | Evict)
        removal = next((each for each in self._all() if each.node == command.node), None)
        if isinstance(command, Evict) and error is None:
            self._turn.notices.append(Evicted(command.pod, command.uid, command.node))
        if removal is None:
            return
        # An answer to a phase that was cancelled meanwhile matches nothing.
        match command, removal.phase:
            case MarkNode(), Phase.TAINTING if error is None:
                self._enter(removal, Phase.SETTLING, wait=self._turn.policy.node_delete_delay_after_taint)
            case ReadNode(), Phase.CHECKING | Phase.CONFIRMING if isinstance(outcome.result, Reading):
                self._check(removal, outcome.result)
            case (MarkNode(), Phase.TAINTING) | (ReadNode(), Phase.CHECKING | Phase.CONFIRMING):
                self._cancel(removal, str(error))
            case Evict(pod=pod), Phase.EVICTING:
                self._evicted(removal, pod, error)
            case ReleaseNode(), Phase.RELEASING if error is None or isinstance(error, NotFound):
                self._enter(removal, Phase.RELEASED, wait=READ_LAG)
            case ReleaseNode(), Phase.RELEASING:
                self._enter(removal, Phase.RELEASING, wait=_RETRY)

    def listed(self, listing: Listing) -> None:
        live = {instance.id for group in listing.groups for instance in group.instances if not instance.leaving}
        for removal in self._all():
            if removal.phase is Phase.TERMINATED and removal.instance not in live:
                self._forget(removal)
                self._turn.notices.append(Removed(removal))
                refused = self._turn.memory.refused_removals
                self._turn.remember(refused_removals={k: v for k, v in refused.items() if k != removal.group})
            elif removal.phase is Phase.TERMINATED and self._is_due(removal):
                self._cancel(removal, "the cloud still lists its instance as running")
            elif removal.phase in _CANCELLABLE and removal.instance not in live:
                self._cancel(removal, "its instance has left the group", failed=False)

    def awaits_decision(self) -> bool:
        """Is a drain about to start? Its moves must be simulated once more first."""
        return any(removal.phase is Phase.SETTLING and self._is_due(removal) for removal in self._all())

    def advance(self, *, decided: bool) -> None:
        """Move on where time or the cache says so. `decided` means that a plan was made in this step."""
        for removal in self._all():
            if removal.phase is Phase.SETTLING and self._is_due(removal) and decided:
                self._read(removal, Phase.CHECKING)
            elif removal.phase is Phase.EVICTING:
                self._watch_drain(removal)
            elif removal.phase is Phase.RELEASING and self._is_due(removal):
                self._release(removal)
            elif removal.phase is Phase.RELEASED:
                host = self._store.host(removal.node)
                if self._is_due(removal) or not (host and host.node.marked_for_removal):
                    self._forget(removal)

    def cancel_all(self, cause: str) -> None:
        for removal in self._all():
            if removal.phase in _CANCELLABLE:
                self._cancel(removal, cause, failed=False)

    def _check(self, removal: Removal, reading: Reading) -> None:
        turn, node = self._turn, reading.node
        pods = displaced(reading.pods, turn.policy, turn.now)
        expected = removal.pods if removal.phase is Phase.CHECKING else ()
        if node.uid != removal.node_uid or not node.marked_for_removal:
            self._cancel(removal, "someone took its taint off")
        elif node.scale_down_disabled:
            self._cancel(removal, str(Why.ANNOTATED()), failed=False)
        elif newcomer := next((pod for pod in pods if pod.key not in expected), None):
            self._cancel(removal, f"{newcomer.key} has arrived on it", failed=False)
        elif blocker := Evictions(reading.budgets, turn.policy, turn.now).blocker(pods):
            self._cancel(removal, str(blocker), failed=False)
        elif pods:
            self._evict(self._enter(removal, Phase.EVICTING), pods)
        else:
            self._terminate(removal)

    def _evict(self, removal: Removal, pods: Sequence[Pod]) -> None:
        longest = self._turn.policy.max_graceful_termination_sec
        self._turn.commands += [
            Evict(pod.key, pod.uid, min(pod.grace, longest), removal.node)
            for pod in pods
            if pod.deleted is None and pod.key not in removal.accepted
        ]

    def _evicted(self, removal: Removal, pod: str, error: TrimtabError | None) -> None:
        now = self._turn.now
        if error is None:
            self._save(replace(removal, accepted=(*removal.accepted, pod)))
        elif isinstance(error, Refused) or now >= removal.since + self._turn.policy.max_pod_eviction_time:
            self._cancel(removal, f"{pod} could not be evicted: {error}")
        else:
            self._save(replace(removal, due=now + _RETRY))

    def _watch_drain(self, removal: Removal) -> None:
        turn, policy = self._turn, self._turn.policy
        host = self._store.host(removal.node)
        pods = displaced(host.sorted_pods() if host else (), policy, turn.now)
        staying = [pod for pod in pods if pod.deleted is None and pod.key not in removal.accepted]
        if not pods:
            self._read(removal, Phase.CONFIRMING)
        elif stray := next((p for p in staying if p.key not in removal.pods or p.safe_to_evict is False), None):
            self._cancel(removal, f"{stray.key} may not be evicted")
        elif turn.now >= removal.since + policy.max_pod_eviction_time + policy.max_graceful_termination_sec + 30:
            self._cancel(removal, f"{pods[0].key} did not stop in time")
        elif self._is_due(removal):
            self._evict(self._save(replace(removal, due=None)), staying)

    def _terminate(self, removal: Removal) -> None:
        self._enter(removal, Phase.TERMINATING)
        self._turn.commands.append(Terminate(removal.group, removal.instance))

    def _terminated(self, removal: Removal, error: TrimtabError | None) -> None:
        if isinstance(error, TryLater) and removal.node:
            self._enter(replace(removal, pods=()), Phase.SETTLING, wait=_RETRY)
        elif isinstance(error, Refused | TryLater):
            turn, refused = self._turn, self._turn.memory.refused_removals
            backoff = back_off(refused.get(removal.group), str(error), CLOUD_ERROR, turn.policy, turn.now)
            turn.remember(refused_removals={**refused, removal.group: backoff})
            self._cancel(removal, str(error), failed=bool(removal.node))
        else:
            # With no clear answer it is not sent again, since a repeat might shrink the group twice.
            self._enter(removal, Phase.TERMINATED, wait=READ_LAG if error else 10 * READ_LAG)

    def _read(self, removal: Removal, phase: Phase) -> None:
        self._enter(removal, phase)
        self._turn.commands.append(ReadNode(removal.node))

    def _cancel(self, removal: Removal, cause: str, *, failed: bool = True) -> None:
        self._turn.notices.append(RemovalCancelled(removal, cause, failed))
        if failed:
            self._turn.remember(last_failed=self._turn.now)
        if removal.accepted:
            drains = {name: at for name, at in self._turn.memory.failed_drains.items() if self._store.host(name)}
            self._turn.remember(failed_drains=drains | {removal.node: self._turn.now})
        if removal.node:
            self._release(removal)
        else:
            self._forget(removal)

    def _release(self, removal: Removal) -> None:
        self._enter(removal, Phase.RELEASING)
        self._turn.commands.append(ReleaseNode(removal.node, removal.node_uid))

    def _new(self, due: ScaleDown) -> Removal:
        pods = tuple(move.pod for move in due.moves)
        return Removal(due.group.name, due.instance, due.node.key, due.node.uid, pods, Phase.TAINTING, self._turn.now)

    def _is_due(self, removal: Removal) -> bool:
        return removal.due is not None and self._turn.now >= removal.due

    def _enter(self, removal: Removal, phase: Phase, wait: float | None = None) -> Removal:
        now = self._turn.now
        return self._save(replace(removal, phase=phase, since=now, due=None if wait is None else now + wait))

    def _save(self, removal: Removal) -> Removal:
        self._turn.remember(removals={**self._turn.memory.removals, removal.instance: removal})
        return removal

    def _forget(self, removal: Removal) -> None:
        self._turn.remember(removals={each.instance: each for each in self._all() if each.instance != removal.instance})
