"""Simulated clusters to run the controller on, and ways to make its commands fail."""

from tests.builders import group, node, pod
from trimtab.model.commands import Outcome
from trimtab.model.notices import Holding
from trimtab.model.policy import Policy
from trimtab.sim.world import World

WEB = {"app": "web"}


def world_of(*groups, **settings):
    world = World(groups, Policy(**settings))
    world.on_notice = _fail_on_planner_faults
    return world


def _fail_on_planner_faults(notice):
    assert not (isinstance(notice, Holding) and "planner failed" in notice.cause), notice.cause


def intercept(world, kind, handler):
    """`handler(command, carry_out)` answers each command of that kind."""
    original = world.execute
    world.execute = lambda command: handler(command, original) if isinstance(command, kind) else original(command)


def failing(error, *, times=1000, takes_effect=False):
    left = [times]

    def handler(command, carry_out):
        left[0] -= 1
        if left[0] < 0:
            return carry_out(command)
        if takes_effect:
            carry_out(command)
        return Outcome(command, error=error)

    return handler


def pending(world):
    return [each.key for each in world.cluster.pods.values() if not each.node]


def marked(world):
    return [name for name, each in world.cluster.nodes.items() if each.marked_for_removal or each.cordoned]


def underused(nodes=2, **settings):
    """Nodes with one small replica each, and one more with room for them all."""
    world = world_of(group("cpu", "m5.xlarge"), **settings)
    world.cloud.resize("cpu", 0, nodes)
    world.run(61)
    world.cluster.deploy(pod("web", {"cpu": 0.8}, labels=WEB), nodes)
    world.run(1)
    world.cluster.put(node("roomy", "m5.4xlarge"))
    return world
