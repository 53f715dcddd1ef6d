"""Replacing nodes by cheaper ones: one set at a time, launched first and drained only once its pods all have a place.

The nodes are evacuated like any other, so the purchase is the usual one. It is made once. If the pods come to need
another, the saving is no longer known, and the replacement is given up.
"""

import hashlib
from collections import Counter
from collections.abc import Mapping

from msgspec.structs import replace

from trimtab.model.memory import Memory, Replacement, Settling
from trimtab.model.node import ARCH, OS, Node
from trimtab.model.plan import Health, hourly_bill, hourly_cost
from trimtab.model.pod import Pod
from trimtab.model.selector import equal_to
from trimtab.plan.down.bargains import promising
from trimtab.plan.down.blockers import Evictions, displaced, undisruptable
from trimtab.plan.down.evacuation import Evacuation, is_held
from trimtab.plan.down.scale_down import Shrink
from trimtab.plan.draft import Draft, Drafts
from trimtab.plan.nodes.members import Member
from trimtab.plan.up.balance import similar

SEARCH_EVERY = 300
_PASSED_OVER = 3600
"""How long a node that was tried alone in vain makes way for others."""
_STRIKES = 3
_ROUNDING = 1e-6
_LEAST_ON_ESTIMATES = 25
"""Percent. An estimated price can be off by a good part of that."""


class Consolidation:
    def __init__(self, drafts: Drafts) -> None:
        self._drafts, self._policy, self._now = drafts, drafts.policy, drafts.now
        self._allowed = self._policy.consolidate and self._is_open(self._now)
        self._changes: dict[str, object] = {}
        self.replacement = drafts.memory.replacement

    def resume(self) -> Draft | None:
        """The draft that carries on with the replacement under way, if there is one and it still holds."""
        draft = self._resumed()
        if not draft:
            if self._left() and self._drafts.memory.settling:
                self._changes["settling"] = replace(self._drafts.memory.settling, half_done=True)
            self.replacement = None
        return draft

    def improve_on(self, draft: Draft, shrink: Shrink) -> Draft | None:
        """A draft that starts a replacement, if it is time to look for one and one is found."""
        if not (self._is_time(draft, shrink) and (found := self._search(shrink))):
            return None
        cheaper, self.replacement = found
        return cheaper

    def remembered(self, memory: Memory) -> Memory:
        return replace(memory, replacement=self.replacement, **self._changes)

    def _is_open(self, at: float) -> bool:
        windows = self._policy.consolidation_windows
        return not windows or any(each.is_open(at) for each in windows)

    def _resumed(self) -> Draft | None:
        under_way = self.replacement
        if not (under_way and self._allowed and self._now < under_way.until):
            return None
        nodes = {member.row: self._evacuation(member) for member in self._left()}
        if not nodes or any(self._is_barred(each) for each in nodes.values()):
            return None
        draft = self._drafts.draft(nodes)
        return draft if _housed(draft, nodes, buying=False) else None

    def _left(self) -> list[Member]:
        """The nodes that the replacement has yet to remove."""
        rows, members = self._drafts.snapshot.nodes.rows, self._drafts.fleet.members
        names = sorted(self.replacement.nodes) if self.replacement else ()
        there = (members[rows[name]] for name in names if name in rows)
        return [each for each in there if each.listed and not each.listed.leaving]

    def _is_time(self, draft: Draft, shrink: Shrink) -> bool:
        memory, fleet = self._drafts.memory, self._drafts.fleet
        if not self._allowed or self.replacement or draft.growth.scale_up:
            return False
        busy = memory.replacement or memory.removals or any(pool.upcoming for pool in fleet.pools)
        waiting = shrink.timers.cooling_down or self._now < memory.searched_at + SEARCH_EVERY
        # The drain begins once the new nodes are ready.
        can_drain = self._is_open(self._now + self._policy.max_node_provision_time)
        return can_drain and self._policy.max_drain_parallelism > 0 and not (busy or waiting or shrink.over_budget())

    def _search(self, shrink: Shrink) -> tuple[Draft, Replacement] | None:
        drafts, memory, now = self._drafts, self._drafts.memory, self._now
        passed_over = {name: until for name, until in memory.passed_over.items() if now < until}
        self._changes = {"searched_at": now, "passed_over": passed_over}
        # A replacement that stopped half way has left both old nodes and new. Any saving is then worth having.
        settling = self._settling()
        mending = settling.half_done and self._cost() > settling.cost + _ROUNDING
        if memory.settling and memory.settling.half_done and not mending:
            self._changes["settling"] = settling = replace(settling, half_done=False)
        if settling.strikes >= _STRIKES * (1 + mending):
            return None
        evictions = Evictions(drafts.snapshot.budgets, drafts.snapshot.owners, self._policy, now)
        spoken_for = {*shrink.timers.unneeded_since, *shrink.needed, *passed_over}
        managed = (member for member in drafts.fleet.members if member.group)
        able = (self._evacuation(m) for m in managed if m.name not in spoken_for and m.row not in drafts.leaving)
        nodes = [each for each in able if each.pods and self._may_go(each, evictions, shrink)]
        found = []
        for chosen in promising(nodes, drafts.fleet.pools):
            if offer := self._offer({each.member.row: each for each in chosen}, shrink, mending=mending):
                found.append(offer)
            elif len(chosen) == 1:
                passed_over[chosen[0].member.name] = now + _PASSED_OVER
        if found:
            self._changes["settling"] = replace(settling, strikes=settling.strikes + 1)
        return max(found, key=lambda each: (round(each[1].saving, 6), -len(each[1].nodes)), default=None)

    def _settling(self) -> Settling:
        """The scheduler can undo a saving. So while the workload stays as it is, only a few tries may go by without
        the fleet getting cheaper than it has ever been."""
        hosts = (member.host for member in self._drafts.fleet.members)
        shapes = Counter(
            pod.shape.demand for host in hosts for pod in displaced(host.pods.values(), self._policy, self._now)
        )
        workload = hashlib.blake2b(repr(sorted(map(repr, shapes.items()))).encode(), digest_size=6).hexdigest()
        cost, last = self._cost(), self._drafts.memory.settling
        return last if last and last.workload == workload and cost > 0.99 * last.cost else Settling(workload, cost, 0)

    def _cost(self) -> float:
        return hourly_bill(pool.group for pool in self._drafts.fleet.pools)

    def _evacuation(self, member: Member) -> Evacuation:
        assert member.group
        pods = displaced(member.host.sorted_pods(), self._policy, self._now)
        movers = [on_like(member.host.node, pod) for pod in pods if pod.deleted is None]
        return Evacuation(member, member.group, "consolidated", movers)

    def _is_barred(self, each: Evacuation) -> bool:
        host = each.member.host
        if each.member.twinned or is_held(host.node, each.group, self._drafts.brakes, self._policy):
            return True
        return bool(undisruptable(host.node, [*host.pods.values(), *host.expendable.values()]))

    def _may_go(self, each: Evacuation, evictions: Evictions, shrink: Shrink) -> bool:
        member, host = each.member, each.member.host
        settled = self._now - self._policy.for_group(each.group).scale_down_unneeded_time
        young = max(host.node.created, *(pod.created for pod in each.pods)) > settled
        if member.health is not Health.READY or host.nominated or (young and not self._drafts.memory.timers_run_out):
            return False
        waits = shrink.timers.own_cooldown(member, each.group) or shrink.timers.before_evacuating(member, each.group)
        return not (
            waits or self._is_barred(each) or evictions.orphan(host.sorted_pods()) or evictions.blocker(each.pods)
        )

    def _offer(
        self, nodes: Mapping[int, Evacuation], shrink: Shrink, *, mending: bool
    ) -> tuple[Draft, Replacement] | None:
        draft, groups = self._drafts.draft(nodes), {pool.group.name: pool.group for pool in self._drafts.fleet.pools}
        growth, going = draft.growth, Counter(each.group.name for each in nodes.values())
        added = Counter({each.group.name: len(each.nodes) for each in growth.scale_up})
        below_minimum = any(groups[g].size + added[g] - n < groups[g].min_size for g, n in going.items())
        if below_minimum or not _housed(draft, nodes, buying=True):
            return None
        if draft.outlook.totals.objection(*(each.member for each in nodes.values())) or self._unbalances(going, added):
            return None
        # A node that was about to go anyway, and would now stay for these pods, is as good as bought.
        revived = {seat.node: seat.group for seat in growth.seating.seated if seat.node in shrink.timers.unneeded_since}
        paid = -sum(hourly_cost(groups[name], -count) for name, count in going.items())
        saving = -sum(hourly_cost(groups[name], added[name] - going[name]) for name in added | going)
        saving += sum(hourly_cost(groups[name], -1) for name in revived.values())
        estimated = any(groups[name].price.estimated for name in added | going)
        wanted = 0 if mending else self._policy.consolidation_min_saving
        least = max(wanted, _LEAST_ON_ESTIMATES * (estimated and len(added | going) > 1))
        if saving < max(paid * least / 100, _ROUNDING):
            return None
        until = self._now + self._policy.max_node_provision_time * (2 + len(nodes))
        names = tuple(sorted(each.member.name for each in nodes.values()))
        return draft, Replacement(names, dict(added), saving, until)

    def _unbalances(self, going: Counter[str], added: Counter[str]) -> bool:
        """Prices differ between zones, and that is no reason to empty one."""
        pools = {pool.group.name: pool for pool in self._drafts.fleet.pools}
        pairs = ((pools[old], pools[new]) for old in going for new in added if old != new)
        return self._policy.balance_similar_node_groups and any(similar(*pair, self._policy) for pair in pairs)


def on_like(node: Node, pod: Pod) -> Pod:
    """A pod that says nothing of them may well have an image for only the architecture and system that it runs on."""
    own = pod.shape.constraints
    stated = {test.key for term in (own.selector, *own.affinity) for test in term}
    same = equal_to({key: node.labels[key] for key in (ARCH, OS) if key in node.labels and key not in stated})
    return replace(pod, shape=replace(pod.shape, constraints=replace(own, selector=own.selector + same)))


def _housed(draft: Draft, nodes: Mapping[int, Evacuation], *, buying: bool) -> bool:
    growth = draft.growth
    placed = {pod for seat in growth.seating.seated for pod in seat.pods}
    placed.update(pod for each in growth.scale_up if buying for pod in each.pods)
    return all(pod.key in placed for each in nodes.values() for pod in each.pods)
