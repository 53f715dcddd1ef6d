"""Only the holder of the Lease acts."""

from tests.rig.rig import LEASE
from tests.rig.waiting import wait_for

RETRY_OFTEN = "--leader-elect-retry-period=200ms"


def test_one_of_two_replicas_acts_and_killing_it_in_mid_purchase_buys_nothing_twice(rig):
    rig.aws.create_group("cpu", "m5.large")
    flags = (RETRY_OFTEN, "--leader-elect-lease-duration=5s", "--leader-elect-renew-deadline=4500ms")
    replicas = [rig.trimtab(*flags), rig.trimtab(*flags)]
    [standby] = wait_for(lambda: [each for each in replicas if each.logged(msg="waiting for the Lease")], "a standby")
    [leader] = [each for each in replicas if each is not standby]

    rig.kubelet.hold_boot = True
    rig.deploy("web", requests={"cpu": "1500m"})
    wait_for(rig.aws.sizes, "the purchase")
    assert standby.metric("trimtab_loop_seconds_count") == 0
    assert standby.get("/health-check").status_code == 200

    leader.kill()
    standby.wait_loops()
    assert rig.aws.sizes() == {"cpu": 1}
    rig.kubelet.hold_boot = False
    rig.scale("web", 2)
    rig.wait_running(2)
    assert rig.aws.sizes() == {"cpu": 2}
    assert [(each["old"], each["new"]) for each in standby.logged(msg="resized group")] == [("1", "2")]
    assert rig.kube.get(LEASE)["spec"]["leaseTransitions"] == 1


def test_a_leader_whose_lease_is_taken_stops_and_says_who_has_it(rig):
    rig.aws.create_group("cpu", "m5.large")
    trimtab = rig.trimtab(RETRY_OFTEN)
    trimtab.wait_loops(1)

    rig.kube.patch(LEASE, {"spec": {"holderIdentity": "another-autoscaler"}})

    assert trimtab.process.wait(60) == 1
    assert "another-autoscaler" in trimtab.log().splitlines()[-1]
    assert rig.kube.get(LEASE)["spec"]["holderIdentity"] == "another-autoscaler"
