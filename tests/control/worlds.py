"""Simulated clusters to run the controller on, and ways to make its commands fail."""

from msgspec.structs import replace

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


def running(world, name, nodes, *workloads):
    """Bring a group up, with its devices, and then deploy each (pod, replicas) on it."""
    world.cloud.resize(name, 0, nodes)
    world.run(110)
    for template, replicas in workloads:
        world.cluster.deploy(template, replicas)
    world.run(1)
    return world


def sizes(world):
    return {name: each.size for name, each in world.cloud.groups.items() if each.size}


def change_group(world, name, **fields):
    world.cloud.groups[name] = replace(world.cloud.groups[name], **fields)


def record(world, kind):
    """The commands of that kind from now on, each with its time."""
    seen = []

    def note(command, carry_out):
        seen.append((world.clock.now, command))
        return carry_out(command)

    intercept(world, kind, note)
    return seen
