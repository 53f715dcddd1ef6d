"""The real controller and the real provider, on a simulated cluster and in virtual time."""

import threading

from msgspec.structs import replace

from tests.aws.groups import NO_SPOT, SPOT, create_group
from tests.aws.notices import reclaim
from tests.builders import GPU, node, pod
from tests.control.worlds import pending, world_of
from trimtab.model.commands import CloudChanged
from trimtab.model.controls import Priorities
from trimtab.sim.cluster import SimCluster


def world_on(provider, clock, **settings):
    world = world_of(**settings)
    world.clock, world.cluster = clock, SimCluster(clock)
    world.cloud.list_groups, world.cloud.resize = provider.list_groups, provider.resize
    world.cloud.terminate = provider.terminate
    world.restart()
    return world


def join(world, instance, kind):
    joined = node(instance, kind, providerID=f"aws:///us-east-1a/{instance}")
    world.cluster.put(replace(joined, created=world.clock.now - 100, ready_since=world.clock.now - 100))


def test_fast_fallback_from_three_dry_spot_groups_to_on_demand(aws, front, connect, shortage, clock):
    shortage.dry, shortage.fails_with = {"spot-1", "spot-2", "spot-3"}, NO_SPOT
    for name, zone in zip(sorted(shortage.dry), "abc", strict=True):
        create_group(aws, name, "g5.xlarge", SPOT, zones=zone)
    aws.create_group("on-demand", "g5.xlarge")
    world = world_on(connect(), clock, expander=("priority",))
    world.cluster.put(Priorities("priorities", ((20, ("spot-.*",)), (10, ("on-demand",)))))
    world.cluster.deploy(pod("train", {GPU: 1}), 1)

    world.run(45)
    join(world, *aws.instances("on-demand"), "g5.xlarge")
    world.run(30)

    resizes = [call.arguments for call in front.calls if call.action == "SetDesiredCapacity"]
    grown = [each["AutoScalingGroupName"] for each in resizes if each["DesiredCapacity"] != "0"]
    assert (sorted(grown[:-1]), grown[-1]) == (sorted(shortage.dry), "on-demand")
    assert (set(shortage.desired.values()), aws.sizes(), pending(world)) == ({0}, {"on-demand": 1}, [])


def test_a_spot_interruption_starts_the_replacement_and_the_drain_at_once(aws, connect, queue, clock):
    create_group(aws, "spot", "m5.xlarge", SPOT, DesiredCapacity=1)
    [doomed], news = aws.instances("spot"), threading.Event()
    world = world_on(connect(queue.flag, on_news=news.set), clock, scan_interval=60)
    join(world, doomed, "m5.xlarge")
    world.cluster.deploy(pod("web", {"cpu": 3}), 1)
    world.run(1)

    queue.send(reclaim(doomed, clock.now))
    assert news.wait(60)
    world.inbox.append(CloudChanged())
    world.run(20)

    [replacement] = set(aws.instances("spot")) - {doomed}
    assert world.cluster.evicted == ["ns/web-1"]
    join(world, replacement, "m5.xlarge")
    world.run(90)
    assert (aws.instances("spot"), pending(world)) == ([replacement], [])
