"""The life of a node's removal.

    TAINTING    the taint lands                         -> SETTLING
    SETTLING    the scheduler has had time to see it    -> CHECKING
    CHECKING    a fresh read shows no surprise          -> EVICTING, or as CONFIRMING if there is nothing to evict
    EVICTING    the pods are gone                       -> CONFIRMING
    CONFIRMING  a fresh read agrees                     -> HELD or BATCHED, each at most once; else TERMINATING
    HELD        no annotation asks for delay any more   -> CONFIRMING
    BATCHED     its group's window closes               -> CONFIRMING
    TERMINATING the cloud answers                       -> TERMINATED
    TERMINATED  a listing shows the instance going      -> done

A read that is answered while the cache is stale leads back to SETTLING.
Any failure or surprise leads to RELEASING, where the taint comes off, and RELEASED, until the cache shows that.
An instance that never became a node starts at CONFIRMING.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from trimtab.control.drain import Drain
from trimtab.control.ledger import RETRY, Ledger
from trimtab.control.resizes import READ_LAG
from trimtab.control.turn import Turn
from trimtab.model.commands import Evict, MarkNode, Outcome, Reading, ReadNode, ReadProviderIds, ReleaseNode, Terminate
from trimtab.model.errors import NotFound, Refused, TrimtabError, TryLater
from trimtab.model.group import Listing
from trimtab.model.memory import CLOUD_ERROR, DRAINING, Phase, Removal, back_off
from trimtab.model.node import ZONE
from trimtab.model.notices import CleanedUp, Evicted, RemovalStarted, Removed
from trimtab.model.plan import Plan, ScaleDown
from trimtab.plan.down.evacuation import DAY
from trimtab.state.store import Store


class Removals:
    def __init__(self, turn: Turn, store: Store) -> None:
        self._turn, self._store, self._ledger = turn, store, Ledger(turn, store)
        self._drain = Drain(self._ledger)

    def follow(self, plan: Plan) -> None:
        """Start what the plan asks for, as far as the limits on parallel removals allow."""
        turn, ledger = self._turn, self._ledger
        for removal in ledger.all():
            if removal.node in plan.stranded:
                ledger.cancel(removal, str(plan.stranded[removal.node]), failed=False)
        for stale in plan.release:
            turn.notices.append(CleanedUp(stale.node.key))
            ledger.release(self._new(stale))
        overdue = {instance: each.group.name for each in plan.give_up for instance in each.instances}
        for instance, group in overdue.items():
            ledger.save(Removal(group, instance, "", "", (), Phase.CONFIRMING, turn.now, grounds="unregistered"))
        if overdue:
            turn.commands.append(ReadProviderIds(list(overdue)))
        for due in plan.scale_down:
            removal, under_way = self._new(due), turn.memory.removals.get(due.instance)
            if under_way is None and (removal.forced or self._has_room_for(removal, due)):
                self._start(removal)
            elif under_way and removal.forced:
                ledger.save(replace(under_way, grounds=removal.grounds))

    def _has_room_for(self, removal: Removal, due: ScaleDown) -> bool:
        policy = self._turn.policy
        active = [each for each in self._ledger.all() if each.phase in (*DRAINING, Phase.TERMINATING)]
        # One zone at a time, or the order that keeps the group's zones even would be lost.
        if due.group.rebalances and any(each.group == removal.group and each.zone != removal.zone for each in active):
            return False
        if removal.pods and sum(bool(each.pods) for each in active) >= policy.max_drain_parallelism:
            return False
        return len(active) < policy.max_scale_down_parallelism

    def _start(self, removal: Removal) -> None:
        turn = self._turn
        turn.commands.append(
            MarkNode(removal.node, removal.node_uid, turn.policy.cordon_node_before_terminating, turn.now)
        )
        turn.notices.append(RemovalStarted(self._ledger.save(removal)))
        turn.stamp("last_removed", removal.group)
        if removal.grounds == "broken" and removal.pods:
            turn.remember(broken_drains=(*(at for at in turn.memory.broken_drains if turn.now < at + DAY), turn.now))

    def answered(self, outcome: Outcome, *, current: bool) -> None:
        command, error, ledger = outcome.command, outcome.error, self._ledger
        if isinstance(command, Terminate):
            self._terminated(self._turn.memory.removals[command.instance], error)
            return
        if isinstance(command, ReadProviderIds):
            self._end_strays(command.instances, outcome.result if isinstance(outcome.result, frozenset) else None)
            return
        assert isinstance(command, MarkNode | ReleaseNode | ReadNode | Evict)
        removal = next((each for each in ledger.all() if each.node == command.node), None)
        if isinstance(command, Evict) and error is None:
            self._turn.notices.append(Evicted(command.pod, command.uid, command.node))
        if removal is None:
            return
        # An answer to a phase that was cancelled meanwhile matches nothing.
        match command, removal.phase:
            case MarkNode(), Phase.TAINTING if error is None and removal.forced:
                ledger.read(removal, Phase.CHECKING)
            case MarkNode(), Phase.TAINTING if error is None:
                ledger.enter(removal, Phase.SETTLING, wait=self._turn.policy.node_delete_delay_after_taint)
            case ReadNode(), Phase.CHECKING | Phase.CONFIRMING if isinstance(outcome.result, Reading):
                if current or removal.forced:
                    self._drain.check(removal, outcome.result)
                else:  # It goes on from the next plan, with a new read.
                    pods = removal.pods if removal.phase is Phase.CHECKING else ()
                    ledger.enter(replace(removal, pods=pods), Phase.SETTLING, wait=0)
            case (MarkNode(), Phase.TAINTING) | (ReadNode(), Phase.CHECKING | Phase.CONFIRMING):
                ledger.cancel(removal, str(error))
            case Evict(pod=pod), Phase.EVICTING:
                self._drain.evicted(removal, pod, error)
            case ReleaseNode(), Phase.RELEASING if error is None or isinstance(error, NotFound):
                ledger.enter(removal, Phase.RELEASED, wait=READ_LAG)
            case ReleaseNode(), Phase.RELEASING:
                ledger.enter(removal, Phase.RELEASING, wait=RETRY)

    def listed(self, listing: Listing) -> None:
        live = {
            instance.id: instance for group in listing.groups for instance in group.instances if not instance.leaving
        }
        unread = dict(listing.unread)
        for removal in (each for each in self._ledger.all() if each.group not in unread):
            taken = removal.forced and removal.phase in DRAINING
            if (removal.phase is Phase.TERMINATED or taken) and removal.instance not in live:
                self._ledger.forget(removal)
                self._turn.notices.append(Removed(removal))
                refused = self._turn.memory.refused_removals
                self._turn.remember(refused_removals={k: v for k, v in refused.items() if k != removal.group})
            elif removal.phase is Phase.TERMINATED and self._ledger.is_due(removal):
                self._ledger.cancel(removal, "the cloud still lists its instance as running")
            elif removal.phase in DRAINING and removal.instance not in live:
                self._ledger.cancel(removal, "its instance has left the group", failed=False)
            elif taken and not live[removal.instance].interruption:
                self._ledger.cancel(removal, "the cloud's notice has lapsed", failed=False)

    def awaits_decision(self) -> bool:
        """Is a drain about to start? Its moves must be simulated once more first."""
        return any(each.phase is Phase.SETTLING and self._ledger.is_due(each) for each in self._ledger.all())

    def advance(self, *, decided: bool, current: bool) -> None:
        """Move on where time or the cache says so. `decided` means that a plan was made in this step.

        Unless the cache is `current`, a drain waits: the room for its pods may have gone, or the brake come on."""
        ledger = self._ledger
        for removal in ledger.all():
            due, host = ledger.is_due(removal), self._store.host(removal.node)
            match removal.phase:
                case Phase.SETTLING if due and decided:
                    ledger.read(removal, Phase.CHECKING)
                case Phase.EVICTING | Phase.HELD | Phase.BATCHED if not (current or removal.forced):
                    pass
                case Phase.EVICTING:
                    self._drain.watch(removal)
                case Phase.HELD if due or not (host and host.node.deletion_delayed):
                    ledger.read(removal, Phase.CONFIRMING)
                case Phase.BATCHED if due:
                    ledger.read(removal, Phase.CONFIRMING)
                case Phase.RELEASING if due:
                    ledger.release(removal)
                case Phase.RELEASED if due or not (host and host.node.marked_for_removal):
                    ledger.forget(removal)

    def cancel_all(self, cause: str, group: str = "") -> None:
        for removal in self._ledger.all():
            if removal.phase in DRAINING and group in ("", removal.group):
                self._ledger.cancel(removal, cause, failed=False)

    def _end_strays(self, instances: Sequence[str], joined: frozenset[str] | None) -> None:
        """One that has joined may run pods already. Without an answer, the next plan asks again."""
        ids = {each.id: each.provider_id for group in self._store.cloud.groups for each in group.instances}
        for removal in self._ledger.all():
            if removal.instance in instances and not removal.node and removal.phase is Phase.CONFIRMING:
                if joined is None or not joined.isdisjoint(("", ids.get(removal.instance))):
                    self._ledger.forget(removal)
                else:
                    self._ledger.terminate(removal)

    def _terminated(self, removal: Removal, error: TrimtabError | None) -> None:
        if isinstance(error, TryLater) and removal.node:
            self._ledger.enter(replace(removal, pods=()), Phase.SETTLING, wait=RETRY)
        elif isinstance(error, Refused | TryLater) and not removal.forced:
            turn, refused = self._turn, self._turn.memory.refused_removals
            backoff = back_off(refused.get(removal.group), str(error), CLOUD_ERROR, turn.policy, turn.now)
            turn.remember(refused_removals={**refused, removal.group: backoff})
            self._ledger.cancel(removal, str(error))
        else:
            # With no clear answer it is not sent again, since a repeat might shrink the group twice.
            self._ledger.enter(
                removal, Phase.TERMINATED, wait=READ_LAG if error and not removal.forced else 10 * READ_LAG
            )

    def _new(self, due: ScaleDown) -> Removal:
        node, pods = due.node, tuple(move.pod for move in due.moves)
        removal = Removal(due.group.name, due.instance, node.key, node.uid, pods, Phase.TAINTING, self._turn.now)
        return replace(removal, grounds=due.grounds, zone=node.labels.get(ZONE, ""))
