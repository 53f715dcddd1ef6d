"""Faults at their real length, under the default timings. `make chaos` runs them; `make test` does not collect them."""

import signal
import time

from tests.live.test_faults import LAPSED, two_underused_nodes
from tests.rig import rbac
from tests.rig.control_plane import API_SERVER
from tests.rig.cycle import grow_and_drain
from tests.rig.rig import EAGER_SCALE_DOWN, LEASE, Rig
from tests.rig.servers import start_servers
from tests.rig.waiting import wait_for

USUAL_PACE = ("--scan-interval=10s", "--kube-client-qps=5", "--kube-client-burst=10")
ONE_TO_A_NODE = {"cpu": "1500m"}


def leading(rig, *flags, **options):
    rig.kubelet.period = 1
    rig.aws.create_group("web", "m5.large")
    trimtab = rig.trimtab(*USUAL_PACE, *flags, **options)
    trimtab.wait_loops(1)
    return trimtab


def assert_buys_just_one_node(rig, trimtab):
    wait_for(rig.running, "the pod to run", timeout=120)
    trimtab.wait_loops(2)
    assert (rig.aws.sizes(), len(trimtab.logged(msg="resized group")), trimtab.health()) == ({"web": 1}, 1, 200)
    assert rig.kube.get(LEASE)["spec"]["leaseTransitions"] == 0


def test_the_api_server_is_away_for_longer_than_the_lease(rig):
    trimtab = leading(rig, "--max-failing-time=30s")
    rig.control_plane.stop(API_SERVER)
    wait_for(lambda: trimtab.logged(msg=LAPSED) and trimtab.health() == 500, "the alarm")
    rig.control_plane.start()
    rig.deploy("web", requests=ONE_TO_A_NODE)
    assert_buys_just_one_node(rig, trimtab)


def test_etcd_is_compacted_under_every_watch(tmp_path):
    # The watch cache would hide it.
    with start_servers(tmp_path, api_server_flags=["--watch-cache=false"]) as servers, Rig(servers, tmp_path) as rig:
        trimtab = leading(rig)
        series = 'apiserver_request_total{code="200",component="apiserver",dry_run="",group="batch"'

        def listings():
            lines = rig.kube.http.get("/metrics").text.splitlines()
            return [line for line in lines if line.startswith(series) and '"jobs"' in line and '"LIST"' in line]

        before = listings()
        for _ in range(8):
            time.sleep(5)
            rig.control_plane.compact_etcd()
        assert listings() != before
        rig.deploy("web", requests=ONE_TO_A_NODE)
        assert_buys_just_one_node(rig, trimtab)


def test_every_connection_freezes(rig):
    relay = rig.relay_cluster()
    trimtab = leading(rig)
    relay.freeze()
    rig.deploy("web", requests=ONE_TO_A_NODE)
    wait_for(rig.aws.sizes, "the purchase", timeout=75)
    assert_buys_just_one_node(rig, trimtab)


def test_a_protected_pod_that_a_silent_watch_hides_keeps_its_node(rig):
    relay = rig.relay_cluster()
    rig.aws.create_group("cpu", "m5.large", desired=1)
    [node] = rig.wait_nodes(1)
    trimtab = leading(rig, "--scale-down-unneeded-time=15s", "--scale-down-delay-after-add=0s")
    relay.freeze()
    spec = {"nodeName": node, "containers": [{"name": "main", "image": "pause"}]}
    rig.kube.create(f"/api/v1/namespaces/{rig.namespace}/pods", {"metadata": {"name": "unseen"}, "spec": spec})

    wait_for(lambda: trimtab.logged(msg="keeping node"), "the removal to be called off", timeout=90)
    trimtab.wait_loops(5)
    assert (rig.aws.sizes(), rig.marks(), len(rig.running())) == ({"cpu": 1}, {}, 1)


def test_aws_is_away_for_five_minutes_from_the_middle_of_a_drain(rig):
    two_underused_nodes(rig)
    rig.kubelet.hold_deletions = True
    cloud = rig.relay(rig.aws.url)
    trimtab = leading(rig, *EAGER_SCALE_DOWN, "--max-failing-time=2m", env={"AWS_ENDPOINT_URL": cloud.url})
    wait_for(lambda: trimtab.logged(msg="evicted pod"), "the eviction")

    cloud.cut()
    back_at = time.monotonic() + 300
    rig.kubelet.hold_deletions = False
    wait_for(lambda: trimtab.logged(msg="not scaling for now"), "the outage to be noticed", timeout=120)
    rig.deploy("web", requests=ONE_TO_A_NODE, nodeSelector={"node.kubernetes.io/instance-type": "m5.large"})
    assert trimtab.health() == 200
    time.sleep(back_at - time.monotonic())
    assert (trimtab.health(), len(rig.running("small"))) == (500, 2)

    cloud.mend()
    wait_for(lambda: rig.aws.sizes() == {"cpu": 1, "web": 1} and not rig.marks(), "both changes", timeout=120)
    rig.wait_running(3)
    assert (trimtab.health(), trimtab.logged(msg="backing off")) == (200, [])


def test_the_token_is_revoked_some_time_before_the_next_is_in_place(rig, tmp_path):
    secrets = f"/api/v1/namespaces/{rbac.NAMESPACE}/secrets"
    rig.kube.create(secrets, {"metadata": {"name": "bound"}})
    request = {"spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": "bound"}}}
    issued = rig.kube.create(f"/api/v1/namespaces/{rbac.NAMESPACE}/serviceaccounts/{rbac.ACCOUNT}/token", request)
    (token := tmp_path / "token").write_text(issued["status"]["token"])
    rig.control_plane.write_kubeconfig(rig.kubeconfig, token)
    trimtab = leading(rig, "--max-failing-time=30s")

    rig.kube.delete(f"{secrets}/bound")
    wait_for(lambda: trimtab.health() == 500, "the alarm", timeout=120)
    assert "rejected the credentials" in trimtab.logged(msg="cannot renew the Lease")[0]["why"]
    token.write_text(rig.token())
    rig.deploy("web", requests=ONE_TO_A_NODE)
    assert_buys_just_one_node(rig, trimtab)


def test_a_leader_that_wakes_after_its_successor_took_over_writes_nothing_and_exits(rig):
    first = leading(rig)
    first.process.send_signal(signal.SIGSTOP)
    rig.deploy("web", requests=ONE_TO_A_NODE)
    second = rig.trimtab(*USUAL_PACE)
    wait_for(lambda: second.logged(msg="resized group"), "the successor's purchase")

    first.process.send_signal(signal.SIGCONT)

    assert first.process.wait(60) == 1
    assert (rig.aws.sizes(), first.logged(msg="resized group")) == ({"web": 1}, [])


def test_on_a_tenth_of_a_core_it_keeps_its_lease_and_its_health_through_a_purchase_and_a_drain(rig):
    rig.kubelet.period = 1
    rig.aws.create_group("cpu", "m5.xlarge")
    trimtab = rig.trimtab(*USUAL_PACE, *EAGER_SCALE_DOWN)
    with trimtab.starved():
        # The chart's liveness probe allows a minute.
        wait_for(lambda: trimtab.health() == 200, "the health check")
        grow_and_drain(rig, trimtab, "cpu")
        assert trimtab.health() == 200
    assert trimtab.complaints() == []
