"""A cluster in memory for the planner to be timed on."""

from collections.abc import Callable
from typing import NamedTuple

from trimtab.model.memory import Memory
from trimtab.model.plan import Plan
from trimtab.model.policy import Bounds, Policy
from trimtab.state.store import Store

NO_LIMIT = 1_000_000
_ANY = Bounds(0, 100 * NO_LIMIT)


class Scene(NamedTuple):
    store: Store
    done: Callable[[Plan], bool]
    """Whether a plan did the work that is being timed."""
    policy: Policy = Policy(max_nodes_per_scaleup=NO_LIMIT, cores_total=_ANY, memory_total=_ANY)
    memory: Memory = Memory(timers_run_out=True)
    change: Callable[[], None] = lambda: None
    """Before each plan."""
