"""What a dashboard made for Cluster Autoscaler finds on /metrics."""

from tests.builders import GPU, TAG, budget, group, node, pod
from tests.control.worlds import WEB, failing, intercept
from tests.report.stories import CA, set_ready, two_underused_nodes, with_a_pod_too_large
from trimtab.model.commands import Elected, Evict, Resize
from trimtab.model.controls import Controls, Pause
from trimtab.model.dra import DeviceClass
from trimtab.model.errors import Refused, TryLater
from trimtab.model.objects import Put
from trimtab.report.run.hints import Hints

PLAIN = 'dra_drivers="",gpu_name="",gpu_resource_name=""'


def test_a_standby_serves_none_of_the_leaders_series_and_a_new_leader_starts_them_at_zero(watch):
    watched = watch()
    watched.world.inbox.remove(Elected())
    watched.run(30)
    assert (watched.metrics()["trimtab_leader"], watched.metrics(CA)) == (0, {})

    watched.world.inbox.append(Elected())
    watched.run(5)
    assert watched.metrics()["trimtab_leader"] == 1
    zeros = {series for series, value in watched.metrics(CA).items() if value == 0}
    assert zeros >= {
        'errors_total{type="cloudProviderError"}',
        f'failed_scale_ups_total{{{PLAIN},reason="timeout"}}',
        f'scaled_down_nodes_total{{{PLAIN},reason="empty"}}',
        'evicted_pods_total{eviction_result="failed"}',
        'skipped_scale_events_count{direction="up",reason="CpuResourceLimit"}',
        "old_unregistered_nodes_removed_count",
    }
    assert f"# TYPE {CA}skipped_scale_events_count counter".encode() in watched.get("/metrics").body


def test_hardware_that_no_list_knows_is_counted_under_its_own_name(watch):
    tags = {f"{TAG}label/k8s.amazonaws.com/accelerator": "brand-new"}
    watched = watch(groups=[group("gpu", "g6e.xlarge", tags=tags)])
    watched.cluster.deploy(model := pod("model", {GPU: 1}), 2)
    watched.run(200)
    watched.cluster.deploy(model, 1)
    watched.run(900)

    found, hardware = watched.metrics(CA), f'gpu_name="brand-new",gpu_resource_name="{GPU}"'
    assert found[f'scaled_up_nodes_total{{dra_drivers="",{hardware}}}'] == 2
    assert found[f"scaled_up_gpu_nodes_total{{{hardware}}}"] == 2
    assert found[f'scaled_down_nodes_total{{dra_drivers="",{hardware},reason="empty"}}'] == 1
    assert found['function_duration_seconds_count{function="scaleDown:nodeDeletion"}'] == 1
    assert found['function_duration_quantile_seconds{function="main",quantile="0.99"}'] == 0.25


def test_a_dra_driver_is_named_where_it_is_installed(watch):
    watched = watch(groups=[group("gpu", "g6e.xlarge")])
    watched.world.inbox.append(Put(DeviceClass("gpu.nvidia.com", ())))
    watched.cluster.put(pod("model", {GPU: 1}))
    watched.run(5)
    assert list(watched.metrics(f'{CA}scaled_up_nodes_total{{dra_drivers="gpu.nvidia.com"').values()) == [1]


def test_the_gauges_describe_the_cluster(watch):
    watched = two_underused_nodes(watch("--max-nodes-total=9", "--memory-total=1:64"))
    watched.cluster.put(node("odd", taints=[{"key": "team", "effect": "NoSchedule"}]))
    with_a_pod_too_large(watched, 30)

    expected = {
        'nodes_count{state="ready"}': 4,
        'unschedulable_pods_count{type="unschedulable"}': 1,
        "max_nodes_count": 9,
        'memory_limits_bytes{direction="maximum"}': 64 << 30,
        "unneeded_nodes_count": 2,
        'unremovable_nodes_count{reason="NotUnneededLongEnough"}': 2,
        'unremovable_nodes_count{reason="NotAutoscaled"}': 2,
        'node_taints_count{type="DeletionCandidateOfClusterAutoscaler"}': 2,
        'node_taints_count{type="other"}': 1,
        "cluster_safe_to_autoscale": 1,
    }
    assert {series: watched.metrics(CA).get(series) for series in expected} == expected


def test_a_halt_and_a_pause_show_while_they_last(watch):
    watched = watch()
    watched.cluster.put(Controls(pauses=(Pause("up", "cpu", watched.world.clock.now + 45),)))
    set_ready(watched, False)
    paused = {'{direction="up",node_group=""}': 0, '{direction="down",node_group=""}': 0}
    assert watched.metrics(CA)["cluster_safe_to_autoscale"] == 0
    assert watched.metrics("trimtab_paused") == paused | {'{direction="up",node_group="cpu"}': 1}

    set_ready(watched, True)
    assert (watched.metrics(CA)["cluster_safe_to_autoscale"], watched.metrics("trimtab_paused")) == (1, paused)


def test_a_refused_purchase_counts_as_a_failure_and_a_backoff(watch):
    watched = watch("--emit-per-nodegroup-metrics")
    intercept(watched.world, Resize, failing(Refused("denied")))
    watched.cluster.deploy(pod("web", {"cpu": 3}), 3)
    watched.run(60)

    found = watched.metrics(CA)
    assert found[f'failed_scale_ups_total{{{PLAIN},reason="cloudProviderError"}}'] == 1
    assert found['failed_node_creations_total{reason="cloudProviderError"}'] == 3
    assert found['errors_total{type="cloudProviderError"}'] == 1
    assert found['node_group_backoff_status{node_group="cpu",reason="cloudProviderError"}'] == 1
    assert watched.metrics("trimtab_group_backoff") == {'{node_group="cpu"}': 1}


def test_instances_that_never_join_count_as_a_timeout(watch):
    watched = watch()
    watched.cloud.boot_delay = float("inf")
    watched.cluster.deploy(pod("web", {"cpu": 3}), 2)
    watched.run(960)
    found = watched.metrics(CA)
    assert found['failed_node_creations_total{reason="timeout"}'] == 2
    assert found["old_unregistered_nodes_removed_count"] == 2


def test_a_limit_that_refuses_a_purchase_is_counted(watch):
    watched = watch("--cores-total=0:2")
    watched.cluster.put(pod("web"))
    watched.run(5)
    counted = [series for series, value in watched.metrics(f"{CA}skipped_scale_events_count").items() if value]
    assert counted == ['{direction="up",reason="CpuResourceLimit"}']


def test_an_eviction_fails_only_once_it_is_given_up(watch):
    watched = two_underused_nodes(watch())
    intercept(watched.world, Evict, failing(TryLater("the budget allows none")))
    watched.run(680)
    assert watched.metrics(CA)["pending_node_deletions"] == 1
    assert not any(watched.metrics(f"{CA}evicted_pods_total").values())
    watched.run(100)
    assert watched.metrics(CA)['evicted_pods_total{eviction_result="failed"}'] == 1


def test_a_budget_shows_as_a_blocking_pod(watch):
    watched = two_underused_nodes(watch())
    watched.cluster.protect(budget("web", 0, **WEB))
    watched.run(30)
    assert watched.metrics(CA)['unremovable_nodes_count{reason="BlockedByPod"}'] == 2


def test_a_group_that_vanishes_leaves_no_series(watch):
    watched = watch("--emit-per-nodegroup-metrics", groups=[group("m5.large"), group("gone", "m5.large")])
    watched.run(5)
    assert b'"gone"' in watched.get("/metrics").body
    del watched.cloud.groups["gone"]
    watched.run(15)
    assert b'"gone"' not in watched.get("/metrics").body


def test_cloud_calls_fall_in_buckets_that_are_spelled_as_in_go(watch):
    watched = watch()
    watched.observer.cloud_call("SetDesiredCapacity", "Throttling", 1.5)
    watched.run(1)
    found = watched.metrics(f'{CA}aws_request_duration_seconds_bucket{{endpoint="SetDesiredCapacity",')
    assert (found['le="1",status="Throttling"}'], found['le="2",status="Throttling"}']) == (0, 1)


def test_the_loops_duration_includes_the_reports_on_it(watch, monkeypatch):
    watched = watch()
    clock = watched.world.clock
    monkeypatch.setattr(Hints, "planned", lambda *_: setattr(clock, "now", clock.now + 2))
    watched.run(1)
    found = watched.metrics(f"{CA}function_duration_seconds_")
    assert found['sum{function="main"}'] / found['count{function="main"}'] == 2.25
