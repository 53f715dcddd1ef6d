"""What both directions of scaling start from."""

from collections.abc import Mapping
from dataclasses import dataclass

from trimtab.model.memory import Memory
from trimtab.model.policy import Policy
from trimtab.plan.brakes import Brakes
from trimtab.plan.down.evacuation import Evacuation
from trimtab.plan.nodes.fleet import Fleet
from trimtab.plan.totals import Totals
from trimtab.state.snapshot import Snapshot


@dataclass(frozen=True, slots=True)
class Outlook:
    snapshot: Snapshot
    memory: Memory
    policy: Policy
    now: float
    fleet: Fleet
    brakes: Brakes
    totals: Totals
    evacuations: Mapping[int, Evacuation]
    """By row."""
    ranks: Mapping[str, int]
