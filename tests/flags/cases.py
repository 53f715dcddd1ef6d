"""The rows of the flag tables, and the scenarios that they are made from.

A scenario takes the policy that the command line gave, and returns what an operator would see.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pytest
from msgspec.structs import asdict, replace

from tests.builders import NOW, bought, decide, decode, group, kept, node, pod, removed
from tests.control.worlds import intercept, world_of
from trimtab.cli.flags.flag import policy_from
from trimtab.cli.flags.parse import parse
from trimtab.cli.flags.tables import COMMANDS
from trimtab.model.commands import Command, MarkNode

RUN = COMMANDS["run"]
CA = "cluster-autoscaler.kubernetes.io/"
WHOLE = {"cpu": 3}
"""One such pod fills an m5.xlarge."""
ROOMY = node("roomy", "m5.4xlarge")
GOES = "removed"
SCRATCH = [{"name": "a", "emptyDir": {}}, {"name": "b", "hostPath": {"path": "/"}}]
resident = partial(pod, "p", on="n")


def policy(flags):
    return policy_from(parse(RUN, flags.split()))


class Case(NamedTuple):
    flag: str
    scenario: Callable
    before: object
    after: object
    given: str = ""
    """Flags that both runs have."""

    def check(self):
        assert self.before != self.after
        outcomes = [self.scenario(policy(f"{self.given} {flag}")) for flag in ("", self.flag)]
        assert outcomes == [self.before, self.after], outcomes


def each_of(cases):
    return pytest.mark.parametrize("case", cases, ids=[case.flag for case in cases])


def flags_of(cases):
    return {case.flag.removeprefix("--").partition("=")[0] for case in cases}


def deciding(read, groups, *objects, **details):
    return lambda policy: read(decide(groups, *objects, **details, **asdict(policy)))


def buying(groups, *objects, **details):
    return deciding(bought, groups, *objects, **details)


def fate(decided):
    return GOES if "n" in removed(decided) else kept(decided)["n"]


def fate_of_n(*objects, kind="m5.xlarge", tags=None, **details):
    """Of the only node of a group, beside an unmanaged one with room for its pods."""
    return deciding(fate, [group("g", kind, members=["n"], tags=tags)], node("n", kind, **details), ROOMY, *objects)


def sized(name, kind="m5.xlarge", **details):
    """A node that states its capacity, which is what limits go by."""
    return replace(node(name, kind, **details), capacity=group(kind).machines[0].capacity)


def controller(kind, status=None, **spec):
    """The owner of the builders' pods."""
    return decode(kind, {"metadata": {"name": "owner", "namespace": "ns"}, "spec": spec, "status": status or {}})


def world_with(policy, groups, *objects):
    """`world.sent` lists each command, and the second at which it was sent."""
    world = world_of(*groups, **asdict(policy))
    world.sent = []
    intercept(world, Command, lambda command, go: world.sent.append((elapsed(world), command)) or go(command))
    for each in objects:
        world.cluster.put(each)
    return world


def elapsed(world):
    return int(world.clock.now - NOW)


def sent(world, kind):
    return [(at, command) for at, command in world.sent if isinstance(command, kind)]


def times(world, kind):
    return [at for at, _ in sent(world, kind)]


def marks(world, minutes):
    """At which minutes each node was tainted for removal."""
    world.run(minutes * 60)
    return [(command.node, at // 60) for at, command in sent(world, MarkNode)]
