"""When the loop runs, and whether it keeps a status."""

from tests.builders import group, pod
from tests.flags.cases import Case, each_of, flags_of, times, world_with
from trimtab.model.commands import ListGroups, Resize, SaveStatus


def quiet(policy):
    world = world_with(policy, [group("m5.xlarge")])
    world.run(35)
    return world


def a_pod_arrives(policy):
    """At second 35, between two scans."""
    world = quiet(policy)
    world.cluster.put(pod("p"))
    world.run(10)
    return times(world, Resize)


CASES = [
    Case("--scan-interval=15s", lambda policy: times(quiet(policy), ListGroups), [0, 10, 20, 30], [0, 15, 30]),
    Case("--scan-interval=21s", a_pod_arrives, [40], [42], given="--frequent-loops-enabled=false"),
    Case("--frequent-loops-enabled=false", a_pod_arrives, [35], [40]),
    Case("--write-status-configmap=false", lambda policy: bool(times(quiet(policy), SaveStatus)), True, False),
]
COVERED = flags_of(CASES)


@each_of(CASES)
def test_a_flag_changes_the_loop(case):
    case.check()
