"""What is done about unready nodes, and about nodes that do not come."""

import math
from itertools import pairwise
from unittest.mock import Mock

import pytest
from msgspec.structs import replace

from tests.builders import TAG, bought, decode, group, node, pod, refusals, removed
from tests.flags.cases import WHOLE, Case, deciding, each_of, flags_of, policy, sent, times, world_with
from trimtab.model.commands import Resize, Terminate
from trimtab.model.errors import Refused
from trimtab.model.group import LaunchFailure

SLOWLY = "--scan-interval=30s"
HALTED, WORKING = ({}, []), ({"g": 1}, ["idle"])


def ailing(unready, ready, state=None):
    """What is bought and removed beside that many unmanaged nodes. `ready` counts an idle one of our own."""
    others = [node(f"u{number}", ready=False) for number in range(unready)]
    others = [replace(each, **state or {}) for each in others]
    others += [node(f"r{number}", "m5.large") for number in range(ready - 1)]
    groups = [group("g", "m5.xlarge"), group("small", "m5.large", members=["idle"])]
    return deciding(lambda d: (bought(d), removed(d)), groups, node("idle", "m5.large"), others, pod("p", WHOLE))


def ailing_group(unready):
    """In a cluster that is healthy as a whole."""
    names = [f"u{number}" for number in range(unready)]
    nodes = [node(name, ready=False) for name in names], [node(f"r{number}", "m5.large") for number in range(20)]
    return deciding(refusals, [group("g", "m5.xlarge", members=names)], *nodes, pod("p", WHOLE))


def never_joins(**fields):
    """At which minute the instance is ended, and whether by force."""

    def scenario(policy):
        world = world_with(policy, [group("g", "m5.xlarge", members=["i"], **fields)])
        world.run(17 * 60)
        return [(at // 60, command.force) for at, command in sent(world, Terminate)]

    return scenario


def pauses(minutes):
    """The minutes between tries at a group that refuses them all."""

    def scenario(policy):
        world = world_with(policy, [group("g", "m5.xlarge")], pod("p"))
        world.cloud.resize = Mock(side_effect=Refused("denied"))
        world.run(minutes * 60)
        return [(later - earlier) // 60 for earlier, later in pairwise(times(world, Resize))]

    return scenario


def failed_launches(policy):
    """The size that is left. The minimum comes from --nodes, and the cloud's own is 1."""
    failure = LaunchFailure("InsufficientInstanceCapacity", "there is none")
    world = world_with(policy, [group("g", "m5.xlarge", size=4, min_size=3, floor=1, failure=failure)])
    world.run(5)
    return [command.size for _, command in sent(world, Resize)]


CASES = [
    Case("--max-node-provision-time=5m", never_joins(), [(15, False)], [(5, False)], given=SLOWLY),
    Case("--force-delete-unregistered-nodes", never_joins(min_size=1), [], [(15, True)], given=SLOWLY),
    Case("--force-delete-failed-nodes", failed_launches, [3], [1]),
    Case("--max-total-unready-percentage=50", ailing(4, 4), HALTED, WORKING),
    Case("--max-total-unready-percentage=39.5", ailing(4, 6), WORKING, HALTED),
    Case("--max-total-unready-percentage=100", ailing_group(4), {"g": "GroupUnhealthy"}, {}),
    Case("--ok-total-unready-count=4", ailing(4, 1), HALTED, WORKING),
    Case("--ok-total-unready-count=2", ailing(3, 1), WORKING, HALTED),
    Case("--ok-total-unready-count=4", ailing_group(4), {"g": "GroupUnhealthy"}, {}),
    Case("--initial-node-group-backoff-duration=2m", pauses(18), [5, 10], [2, 4, 8], given=SLOWLY),
    Case("--max-node-group-backoff-duration=6m", pauses(20), [5, 10], [5, 6, 6], given=SLOWLY),
    Case("--node-group-backoff-reset-timeout=8m", pauses(23), [5, 10], [5, 10, 5], given=SLOWLY),
]
COVERED = flags_of(CASES)


@each_of(CASES)
def test_a_flag_changes_the_response_to_trouble(case):
    case.check()


@pytest.mark.parametrize("state", [{"suspended": True}, {"created": math.inf}], ids=["suspended", "starting"])
def test_nodes_that_are_not_expected_to_be_ready_cause_no_halt(state):
    assert ailing(9, 1, state)(policy("")) == WORKING


def test_unready_nodes_that_are_annotated_as_not_the_clouds_cause_no_halt():
    annotated = node("n", annotations={"k8s.io/cluster-autoscaler-enabled": "false"})
    assert ailing(9, 1, {"foreign": annotated.foreign})(policy("")) == WORKING


def test_a_suspended_node_takes_no_pods_and_is_not_waited_for():
    conditions = [{"type": "Ready", "status": "True"}, {"type": "Suspended", "status": "True"}]
    asleep = decode("Node", {"metadata": {"name": "n"}, "status": {"conditions": conditions}})
    cluster = replace(node("n"), suspended=asleep.suspended), pod("p")
    assert deciding(bought, [group("g", "m5.xlarge", members=["n"])], *cluster)(policy("")) == {"g": 1}


def test_a_group_may_have_a_provision_time_of_its_own():
    scenario = never_joins(tags={f"{TAG}autoscaling-options/maxnodeprovisiontime": "3m"})
    assert scenario(policy(f"{SLOWLY} --max-node-provision-time=1m")) == [(3, False)]
