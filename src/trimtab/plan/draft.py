"""Both directions of scaling, worked out for one choice of nodes to evacuate."""

from collections.abc import Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from trimtab.model.memory import Memory
from trimtab.model.policy import Policy
from trimtab.plan.brakes import Brakes
from trimtab.plan.down.evacuation import Evacuation, evacuations
from trimtab.plan.down.scale_down import Shrink
from trimtab.plan.gangs.provisioning import Requests
from trimtab.plan.gangs.roster import enlist
from trimtab.plan.headroom.buffers import Buffers
from trimtab.plan.headroom.quotas import quotas_of
from trimtab.plan.headroom.spare import Spare
from trimtab.plan.nodes.fleet import Fleet
from trimtab.plan.nodes.misfits import find_misfits
from trimtab.plan.outlook import Outlook
from trimtab.plan.totals import Totals
from trimtab.plan.up.backlog import Backlog, gather
from trimtab.plan.up.ranking import rank
from trimtab.plan.up.scale_up import Growth, grow
from trimtab.state.snapshot import Snapshot


@dataclass(frozen=True, slots=True)
class Draft:
    outlook: Outlook
    backlog: Backlog
    spare: Spare

    @property
    def growth(self) -> Growth:
        """With what is bought for the buffers."""
        return self.spare.growth

    def shrink(self) -> Shrink:
        """Once at most: it uses the draft's trial up."""
        shrink = Shrink(self.outlook, self.growth, self.spare)
        shrink.run()
        return shrink


class Drafts:
    """What every draft of one plan shares. There is more than one only when consolidation tries replacements."""

    def __init__(self, snapshot: Snapshot, fleet: Fleet, memory: Memory, policy: Policy, now: float) -> None:
        self.snapshot, self.fleet, self.memory, self.policy, self.now = snapshot, fleet, memory, policy, now
        self.quotas = quotas_of(snapshot, fleet, policy)
        self.buffers = Buffers(snapshot, policy, now)
        self.brakes = Brakes(fleet, snapshot, policy, now)
        self.roster = enlist(snapshot, memory, policy, now)
        self.requests = Requests(self.roster, snapshot, memory, policy, now)
        self.ranking = rank(fleet, snapshot.priorities, memory.priorities) if "priority" in policy.expander else None
        self.leaving = evacuations(snapshot, fleet, self.brakes, memory, policy, now)

    def draft(self, replaced: Mapping[int, Evacuation]) -> Draft:
        """Plan the scale-up as if these nodes were to go as well."""
        snapshot, fleet, policy, now, gangs = self.snapshot, self.fleet, self.policy, self.now, self.roster.gangs
        leaving = {**replaced, **self.leaving}
        movers = [pod for each in leaving.values() for pod in each.pods]
        backlog = gather(snapshot, movers, self.memory, policy, now, self.roster.apart)
        waiting = [*backlog.batches, *(batch for gang in gangs for batch in gang.batches)]

        misfits = find_misfits(snapshot, fleet, [*waiting, *self.buffers.batches.values()], self.memory, policy, now)
        memory = replace(self.memory, misfits=misfits)
        totals = Totals(fleet, snapshot, policy, self.quotas.caps)
        ranks = self.ranking.ranks if self.ranking else {}
        outlook = Outlook(snapshot, memory, policy, now, fleet, self.brakes, totals, leaving, ranks)

        growth = grow(outlook, backlog.batches, gangs)
        return Draft(outlook, backlog, Spare(outlook, growth, waiting, self.buffers.batches))
