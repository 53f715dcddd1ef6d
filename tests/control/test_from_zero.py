"""Groups that come back from zero, with the controller restarted on the way or not."""

import pytest
from msgspec.structs import replace

from tests.builders import GPU, HOUR, TAG, group, pod
from tests.control.test_runaways import spoil
from tests.control.worlds import pending, world_of
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import Oddity

with_and_without_a_restart = pytest.mark.parametrize("restart", [False, True])


def offering(each, amounts):
    return replace(each, allocatable=FrozenMap(each.allocatable | amounts))


@with_and_without_a_restart
def test_a_group_whose_last_node_lost_its_gpu_grows_again(restart):
    world, job = world_of(group("g", "g5.xlarge")), pod("job", {GPU: 1})
    world.cluster.deploy(job, 1)
    world.run(HOUR)
    world.cluster.deploy(job, 0)
    world.cluster.put(offering(world.cluster.nodes["g-1"], {GPU: 0}))
    world.run(HOUR)
    assert world.cloud.terminated == ["g-1"]
    if restart:
        world.restart()
    world.cluster.deploy(job, 1)
    world.run(300)
    assert (world.cloud.launched, pending(world)) == (["g-1", "g-2"], [])


@with_and_without_a_restart
def test_time_slicing_is_known_from_a_node_long_gone(restart):
    world, job = world_of(group("g", "g4dn.2xlarge")), pod("job", {GPU: 1})
    spoil(world, "", lambda each: offering(each, {GPU: 4}) if GPU in each.allocatable else each)
    for replicas in (1, 0):
        world.cluster.deploy(job, replicas)
        world.run(1500)
    if restart:
        world.restart()
    world.cluster.deploy(job, 8)
    world.run(300)
    assert (world.cloud.terminated, len(world.cloud.launched), pending(world)) == (["g-1"], 3, [])


def test_a_node_that_proved_too_small_is_not_bought_again_after_a_restart():
    world = world_of(group("g", "c6g.large"))
    spoil(world, "", lambda each: offering(each, {"memory": 1 << 30}))
    world.cluster.deploy(pod("p", {"memory": "2Gi"}), 1)
    world.run(1500)
    world.restart()
    world.run(300)
    assert (world.cloud.launched, world.cloud.terminated) == (["g-1"], ["g-1"])


def mistagged():
    world, reports = world_of(group("g", "m5.xlarge", tags={f"{TAG}label/team": "ml"})), []
    world.on_notice = lambda notice: reports.append(str(notice)) if isinstance(notice, Oddity) else None
    spoil(world, "g-1", lambda each: replace(each, labels=FrozenMap(each.labels | {"team": "web"})))
    world.cluster.deploy(pod("p", nodeSelector={"team": "ml"}), 1)
    world.run(1500)
    world.restart()
    world.run(300)
    return world, reports


def test_a_wrong_tag_is_overruled_and_reported_with_the_way_out():
    world, reports = mistagged()
    assert (world.cloud.launched, world.cloud.terminated) == (["g-1"], ["g-1"])
    assert "without the team" in reports[-1]
    assert "trimtab forget template g" in reports[-1]


@pytest.mark.parametrize("change", [{"revision": "2"}, {"labels": FrozenMap({"team": "ml", "fixed": "yes"})}])
def test_a_change_to_the_group_gives_its_tags_another_chance(change):
    world, _ = mistagged()
    world.cloud.groups["g"] = replace(world.cloud.groups["g"], **change)
    world.run(300)
    assert (world.cloud.launched, pending(world)) == (["g-1", "g-2"], [])
