"""Bugs to plant in trimtab, to show that the search can find one. Each is an edit to the source of one function."""

import inspect
import textwrap
from contextlib import contextmanager
from typing import NamedTuple

from trimtab.cloud.aws.own_writes import OwnWrites
from trimtab.cloud.aws.protection import Protections
from trimtab.cloud.aws.session import Session
from trimtab.cloud.aws.sizing import Sizing
from trimtab.control import resizes
from trimtab.control.clock import SteadyClock
from trimtab.control.controller import Controller
from trimtab.control.drain import Drain
from trimtab.control.removals import Removals
from trimtab.kube.lease import Lease
from trimtab.plan import planner
from trimtab.plan.down.blockers import Evictions
from trimtab.plan.down.consolidation import Consolidation
from trimtab.plan.gangs import roster
from trimtab.plan.gangs.muster import Muster
from trimtab.plan.nodes import fleet, overdue
from trimtab.plan.totals import Totals


class Plant(NamedTuple):
    breaks: str
    """The invariant."""
    seed: int
    """One that finds it, to spare `make test` the search."""
    function: object
    old: str
    new: str


PLANTS = {
    "drains on the cache's word, without a fresh read": Plant(
        "protected",
        81,
        Removals.advance,
        "ledger.read(removal, Phase.CHECKING)",
        "host and self._drain.check(ledger.enter(removal, Phase.CHECKING), Reading(host.node, host.sorted_pods(), []))",
    ),
    "terminates without a last read": Plant(
        "undrained", 157, Drain.watch, "self._ledger.read(removal, Phase.CONFIRMING)", "self._ledger.terminate(removal)"
    ),
    "terminates when a budget holds a drain up": Plant(
        "budgets",
        73,
        Drain.evicted,
        """self._ledger.cancel(removal, f"{pod} could not be evicted: {error}")""",
        "self._ledger.terminate(removal)",
    ),
    "takes the cache's word that an instance never joined": Plant(
        "undrained", 567, Removals._end_strays, """not joined.isdisjoint(("", ids.get(removal.instance)))""", "False"
    ),
    "leaves a consolidation half done": Plant(
        "cost", 413, Consolidation._search, "mending = settling.half_done and", "mending = False and"
    ),
    "moves a member of a gang": Plant(
        "protected", 15, Evictions._protection, "return Why.IN_GANG(pod.key, gang)", "pass"
    ),
    "forgets the instances that have yet to register": Plant(
        "purchases", 22, fleet.Pool.unseen.fget, "len(self.unregistered) - len(self.overdue) + ", ""
    ),
    "takes a Ready node at its word, before its devices": Plant(
        "purchases",
        37,
        fleet.Pool.starting.fget,
        "if member.health is Health.STARTING",
        "if not member.host.node.ready",
    ),
    "buys twice as many": Plant(
        "purchases",
        21,
        Controller._act,
        "len(purchase.nodes))",
        "min(2 * len(purchase.nodes), purchase.group.max_size - purchase.group.size))",
    ),
    "leaves nodes on their way out of the limits": Plant("limits", 11, Totals.__init__, " + unseen @ self.of_new", ""),
    "trusts a read from before its own write": Plant(
        "limits", 71, OwnWrites._recent, "self._writes.get(group, ())", "()"
    ),
    "buys for a gang pod by pod": Plant("leaks", 2, roster.enlist, "or any(map(is_pending, pods))", ""),
    "never gives up on an instance": Plant("leaks", 42, overdue.give_up, "GiveUp(group, doomed,", "GiveUp(group, [],"),
    "leaves the taints of a crashed process": Plant("marks", 63, planner._written_up, "_leftovers(outlook)", "[]"),
    "leaves the protection of a crashed process": Plant(
        "marks", 62, Protections._read, "if self._notebook and", "if False and"
    ),
    "keeps lifting protection that it may not lift": Plant(
        "writes cease", 5821, Sizing._lift, "suppress(NotFound, Forbidden)", "suppress(NotFound)"
    ),
    "protects instances from a person's resize for ever": Plant(
        "leaks", 5863, Sizing._lift, "(stuck and", "(False and"
    ),
    "takes a listing from before a termination to show a resize": Plant(
        "purchases", 9635, resizes.listed, " and name not in behind", ""
    ),
    "withdraws a launch without protecting the busy nodes": Plant(
        "undrained", 399, Sizing._withdraw, "self._protect_running(asg)", "True"
    ),
    "takes a person's protection for its own": Plant(
        "unmanaged", 55, Sizing._protect_running, """ if not each.get("ProtectedFromScaleIn")""", ""
    ),
    "writes to AWS without asking the Lease": Plant("lease", 342, Session.write, "self._before_write()", "pass"),
    "holds the Lease for longer than it is good": Plant(
        "lease", 34, Lease.run, "began + self._deadline", "began + 2 * self._duration"
    ),
    "waits for ever for a call that failed": Plant(
        "pods run",
        292,
        Controller._answered,
        "self._errands.answered(command)",
        "error or self._errands.answered(command)",
    ),
    "counts a gang's hold from a resize that failed": Plant(
        "purchases", 3024, Muster._accept, "if name not in begun", "if name not in launch.nodes"
    ),
    "forgets a slow resize when it ends nodes of that group": Plant(
        "purchases", 8274, resizes.assumed, " + _ghosts(turn, group)", ""
    ),
    "follows the jumps of the clock": Plant(
        "undrained", 3423, SteadyClock.__call__, "return now + self._offset", "return self._wall()"
    ),
}


@contextmanager
def planted(plant):
    function, source = plant.function, inspect.getsource(plant.function)
    if source.count(plant.old) != 1:
        raise LookupError(f"{function.__qualname__} no longer has one `{plant.old}`; plant the bug afresh")
    scope = {}
    exec(textwrap.dedent(source.replace(plant.old, plant.new)), function.__globals__, scope)
    edited = scope[function.__name__]
    sound, function.__code__ = function.__code__, getattr(edited, "fget", edited).__code__
    try:
        yield
    finally:
        function.__code__ = sound
