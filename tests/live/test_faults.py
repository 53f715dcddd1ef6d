"""What breaks around a running controller, with its waits shortened. `make chaos` has the faults that take minutes."""

from tests.live.test_watches import Mirror, add_node
from tests.rig.front import Front
from tests.rig.rig import EAGER_SCALE_DOWN, LEASE
from tests.rig.waiting import wait_for
from trimtab.kube import watch

ALONE = "--leader-elect=false"
SHORT_LEASE = (
    "--leader-elect-retry-period=200ms",
    "--leader-elect-renew-deadline=2s",
    "--leader-elect-lease-duration=3s",
)
LAPSED = "the Lease has lapsed; writing nothing until it is renewed"


def two_underused_nodes(rig):
    """A pod of `small` on each, and room on either for both."""
    rig.kubelet.hold_boot = True
    rig.aws.create_group("cpu", "m5.xlarge", desired=2)
    rig.deploy_on("small", rig.aws.instances("cpu"), {"cpu": "900m"})
    rig.kubelet.hold_boot = False
    rig.wait_nodes(2)
    rig.wait_running(2)


def test_a_kill_in_mid_drain_ends_no_instance_under_a_pod_and_the_next_process_finishes(rig):
    two_underused_nodes(rig)
    rig.kubelet.hold_deletions = True
    first = rig.trimtab(*EAGER_SCALE_DOWN, ALONE)
    wait_for(lambda: first.logged(msg="evicted pod"), "the eviction")
    first.kill()

    second = rig.trimtab(*EAGER_SCALE_DOWN, ALONE)
    wait_for(lambda: second.logged(msg="taking off a leftover removal taint"), "the taint to be noticed")
    second.wait_loops()
    assert rig.aws.sizes() == {"cpu": 2}, "the evicted pod has not stopped yet"

    rig.kubelet.hold_deletions = False
    rig.wait_nodes(1)
    rig.wait_running(2)
    assert (rig.aws.sizes(), rig.marks()) == ({"cpu": 1}, {})


def test_a_kill_between_a_resize_and_its_answer_buys_nothing_twice(rig):
    def take_effect_and_kill(call):
        rig.aws.resize("cpu", int(call["DesiredCapacity"]))
        first.kill()
        return {}

    rig.aws.create_group("cpu", "m5.large")
    rig.kubelet.hold_boot = True
    with Front(rig.aws.url) as front:
        front.answer("SetDesiredCapacity", take_effect_and_kill)
        first = rig.trimtab(ALONE, env={"AWS_ENDPOINT_URL": front.url})
        rig.deploy("web", requests={"cpu": "1500m"})
        wait_for(first.process.poll, "the kill")

    second = rig.trimtab(ALONE)
    second.wait_loops()
    rig.kubelet.hold_boot = False
    rig.wait_running(1)
    assert (rig.aws.sizes(), second.logged(msg="resized group")) == ({"cpu": 1}, [])


def test_cut_off_from_the_cluster_it_buys_nothing_says_so_and_goes_on_when_its_lease_is_still_its_own(rig):
    relay = rig.relay_cluster()
    rig.aws.create_group("cpu", "m5.large", max_size=0)
    rig.deploy("gone", requests={"cpu": "1500m"})
    trimtab = rig.trimtab(*SHORT_LEASE, "--max-failing-time=2s")
    wait_for(lambda: trimtab.logged(msg="cannot place pods"), "the pod to be seen")

    relay.cut()
    wait_for(lambda: trimtab.logged(msg="not scaling for now"), "the outage to be noticed")
    # Its cache still has the pod, and there is now room to buy for it.
    rig.scale("gone", 0)
    rig.aws.autoscaling.update_auto_scaling_group(AutoScalingGroupName="cpu", MaxSize=5)
    wait_for(lambda: not rig.pods() and trimtab.logged(msg=LAPSED) and trimtab.health() == 500, "the alarm")

    relay.mend()
    wait_for(lambda: trimtab.health() == 200, "the alarm to end")
    trimtab.wait_loops()
    assert not trimtab.logged(msg="adding nodes")
    rig.deploy("web")
    rig.wait_running(1)
    assert rig.kube.get(LEASE)["spec"]["leaseTransitions"] == 0


def test_a_watch_that_goes_silent_is_given_up_and_listed_afresh(rig, monkeypatch):
    relay = rig.relay_cluster()
    monkeypatch.setattr(watch, "_WATCH_SECONDS", 1)
    monkeypatch.setattr(watch, "_OVERTIME", 1)
    mirror = Mirror(rig)
    with mirror.following():
        wait_for(lambda: mirror.live, "the watch")
        relay.freeze()
        add_node(rig, "unheard-of")
        wait_for(lambda: mirror.names and mirror.live, "the cache to catch up")
    assert mirror.listings > 1


def test_a_purchase_that_cannot_reach_the_cloud_is_made_once_when_it_is_back(rig):
    rig.aws.create_group("cpu", "m5.large")
    cloud = rig.relay(rig.aws.url)
    trimtab = rig.trimtab(env={"AWS_ENDPOINT_URL": cloud.url, "AWS_MAX_ATTEMPTS": "1"})
    trimtab.wait_loops(1)

    cloud.cut()
    rig.deploy("web", requests={"cpu": "1500m"})
    wait_for(lambda: trimtab.logged(msg="a call failed", call="Resize"), "the purchase to fail")
    cloud.mend()

    rig.wait_running(1)
    trimtab.wait_loops()
    assert (rig.aws.sizes(), trimtab.logged(msg="backing off")) == ({"cpu": 1}, [])
