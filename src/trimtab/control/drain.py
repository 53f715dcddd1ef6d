"""From a fresh read of a tainted node to the moment that its instance may end.

A surprise calls the drain off, unless the cloud is taking the node whatever we do.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from trimtab.control.ledger import RETRY, Ledger
from trimtab.control.waves import daemons_to_evict, next_wave
from trimtab.model.commands import Evict, Reading
from trimtab.model.errors import Refused, TrimtabError
from trimtab.model.memory import Phase, Removal
from trimtab.model.pod import Pod
from trimtab.model.reasons import Why
from trimtab.plan.down.blockers import Evictions, displaced, undisruptable


class Drain:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._policy, self._now = ledger, ledger.turn.policy, ledger.turn.now

    def check(self, removal: Removal, reading: Reading) -> None:
        node, pods = reading.node, displaced(reading.pods, self._policy, self._now)
        if node.uid != removal.node_uid or not node.marked_for_removal:
            self._ledger.cancel(removal, "someone took its taint off")
            return
        if not removal.forced and (objection := self._objection(removal, reading, pods)):
            self._ledger.cancel(removal, objection, failed=False)
            return
        daemons = daemons_to_evict(removal, reading.pods, self._policy) if removal.phase is Phase.CHECKING else ()
        removal = replace(removal, daemons=daemons, wave=-1)
        if remaining := self._remaining(removal, reading.pods):
            self._evict(removal, remaining)
        else:
            self._finish(removal, delayed=node.deletion_delayed)

    def watch(self, removal: Removal) -> None:
        host = self._ledger.store.host(removal.node)
        remaining = self._remaining(removal, host.sorted_pods() if host else ())
        staying = (p for p in remaining if p.deleted is None and p.key not in (*removal.accepted, *removal.daemons))
        stray = next((pod for pod in staying if pod.key not in removal.pods or pod.safe_to_evict is False), None)
        if not remaining:
            self._ledger.read(removal, Phase.CONFIRMING)
        elif stray and not removal.forced:
            self._ledger.cancel(removal, f"{stray.key} may not be evicted")
        else:
            self._evict(removal, remaining)

    def evicted(self, removal: Removal, pod: str, error: TrimtabError | None) -> None:
        hopeless = isinstance(error, Refused) or self._now >= removal.since + self._policy.max_pod_eviction_time
        if error is None:
            self._ledger.save(replace(removal, accepted=(*removal.accepted, pod)))
        elif pod in removal.daemons:
            self._spare(removal, [pod])
        elif removal.forced or not hopeless:
            self._ledger.save(replace(removal, due=self._now + RETRY))
        elif pod in removal.pods:
            self._ledger.cancel(removal, f"{pod} could not be evicted: {error}")

    def _objection(self, removal: Removal, reading: Reading, pods: Sequence[Pod]) -> str:
        if reading.node.scale_down_disabled:
            return str(Why.ANNOTATED())
        if removal.grounds == "consolidated" and (name := undisruptable(reading.node, reading.pods)):
            return f"{name} is annotated do-not-disrupt"
        expected = removal.pods if removal.phase is Phase.CHECKING else ()
        if newcomer := next((pod for pod in pods if pod.key not in expected), None):
            return f"{newcomer.key} has arrived on it"
        evictions = Evictions(reading.budgets, self._ledger.store.owners, self._policy, self._now)
        return str(evictions.orphan(pods) or evictions.blocker(pods) or "")

    def _remaining(self, removal: Removal, pods: Sequence[Pod]) -> list[Pod]:
        return displaced(pods, self._policy, self._now) + [pod for pod in pods if pod.key in removal.daemons]

    def _evict(self, removal: Removal, remaining: Sequence[Pod]) -> None:
        """Start the next wave, send this one again, or give up on it."""
        ledger, wave = self._ledger, next_wave(remaining, self._policy)
        if wave.number != removal.wave:
            removal = ledger.enter(replace(removal, wave=wave.number), Phase.EVICTING, wait=0)
        overdue = self._now > removal.since + wave.patience(self._policy)
        if overdue and wave.of_daemons:
            self.watch(self._spare(removal, [pod.key for pod in wave.pods]))
        elif overdue and not removal.forced:
            ledger.cancel(removal, f"{wave.pods[0].key} did not stop in time")
        elif ledger.is_due(removal):
            ledger.save(replace(removal, due=None))
            unsent = (pod for pod in wave.pods if pod.deleted is None and pod.key not in removal.accepted)
            ledger.turn.commands += [Evict(pod.key, pod.uid, wave.grace(pod), removal.node) for pod in unsent]

    def _spare(self, removal: Removal, daemons: Sequence[str]) -> Removal:
        return self._ledger.save(replace(removal, daemons=tuple(key for key in removal.daemons if key not in daemons)))

    def _finish(self, removal: Removal, *, delayed: bool) -> None:
        """The node was empty a moment ago. After either wait, it is read again."""
        ledger, policy, waited = self._ledger, self._policy, removal.waited
        if delayed and policy.node_deletion_delay_timeout and Phase.HELD not in waited:
            ledger.enter(replace(removal, waited=(*waited, Phase.HELD)), Phase.HELD, policy.node_deletion_delay_timeout)
        elif policy.node_deletion_batcher_interval and Phase.BATCHED not in waited:
            batch = (each.due for each in ledger.all() if each.group == removal.group and each.phase is Phase.BATCHED)
            due = next(filter(None, batch), self._now + policy.node_deletion_batcher_interval)
            ledger.enter(replace(removal, waited=(*waited, Phase.BATCHED)), Phase.BATCHED, due - self._now)
        else:
            ledger.terminate(removal)
