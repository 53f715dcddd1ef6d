"""Small traces, worked by hand.

The controller buys 0.5 s after a pod arrives, and scans every 10 s from its last purchase or removal. A node is Ready
60 s after its launch, and has its devices 45 s later. It goes 600 s after the scan that finds it unneeded, plus 5 s
for its taint to be seen. A node costs $0.001 a second.
"""

import pytest

ONE_GPU, FOUR_GPUS = {"instanceTypes": ["g6e.xlarge"]}, {"instanceTypes": ["g6e.12xlarge"]}
CPU = {"instanceTypes": ["m5.xlarge"]}


def hours(seconds):
    return pytest.approx(seconds / 3600, abs=2e-4)


@pytest.fixture
def replayed(simulated, saved, groups):
    def replay(trace, *flags, **specs):
        return simulated(saved(trace), "-f", groups(**specs), *flags)["variants"][0]

    return replay


def test_one_job_pays_for_its_boot_its_work_and_the_wait_before_removal(replayed):
    # Launched at 0.5, running from 105.5 to 3705.5, found unneeded at 3710.5, terminated at 4315.5.
    result = replayed("start,duration,accelerators\n0,1h,1", gpu=ONE_GPU)
    assert result["cost"] == 4.315
    assert result["acceleratorHours"] == result["nodeHours"] == hours(4315)
    assert result["idleAcceleratorHours"] == hours(715)
    assert result["waitSeconds"] == dict.fromkeys(("mean", "p50", "p90", "p99", "max"), 105.5)
    assert result["groups"] == [
        {"name": "gpu", "cost": 4.315, "nodeHours": hours(4315), "peakNodes": 1, "nodesLaunched": 1}
    ]


def test_the_delays_are_as_given_and_a_cpu_pod_waits_for_no_plugin(replayed):
    trace = "start,duration,cpu,accelerators\n0,1h,1,\n0,1h,3,1"
    tainted = ONE_GPU | {"taints": [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}]}
    result = replayed(trace, "--boot-delay=200s", "--plugin-delay=100s", cpu=CPU, gpu=tainted)
    assert (result["waitSeconds"]["p50"], result["waitSeconds"]["max"]) == (200.5, 300.5)


@pytest.mark.parametrize(
    ("resource", "kind", "used"),
    [("nvidia.com/gpu", "g6e.12xlarge", 1), ("aws.amazon.com/neuroncore", "inf2.xlarge", 0.5)],
)
def test_what_a_pod_leaves_of_a_node_is_idle(replayed, resource, kind, used):
    result = replayed(f"start,duration,accelerators,resource\n0,1h,1,{resource}", gpu={"instanceTypes": [kind]})
    assert result["acceleratorHours"] - result["idleAcceleratorHours"] == hours(used * 3600)


def test_a_queue_behind_one_node_gives_the_percentiles_and_is_played_out(replayed):
    # They start at 105.5, 1105.5, ... 9105.5. The node is found unneeded at 10110.5.
    result = replayed("start,duration,count,accelerators\n0,1000,10,1", gpu=ONE_GPU | {"maxSize": 1})
    assert result["waitSeconds"] == {"mean": 4605.5, "p50": 4105.5, "p90": 8105.5, "p99": 9105.5, "max": 9105.5}
    assert (result["cost"], result["podsNeverRun"], result["unplaced"]) == (10.715, 0, [])
    assert result["series"]["pendingPods"][0] == 10


def test_a_pod_with_an_end_is_deleted_then_even_if_it_never_ran(replayed):
    result = replayed("start,end,accelerators\n0,30,1\n0,1000,1", gpu=ONE_GPU | {"maxSize": 1})
    assert (result["podsNeverRun"], result["waitSeconds"]["p50"], result["waitSeconds"]["max"]) == (1, 30, 105.5)
    assert result["acceleratorHours"] - result["idleAcceleratorHours"] == hours(1000 - 105.5)


@pytest.mark.parametrize(("evictable", "evictions"), [("true", 1), ("false", 0)])
def test_an_evicted_job_resumes_and_does_all_its_work_once(replayed, evictable, evictions):
    # Each node has a long job beside a short one. When the short ones end, one node can take both long ones.
    rows = [f"{start},{duration},{gpus},{evictable}" for start in (0, 200) for duration, gpus in (("2h", 1), (1000, 3))]
    result = replayed("\n".join(["start,duration,accelerators,evictable", *rows]), gpu=FOUR_GPUS)
    assert result["evictions"] == evictions
    assert result["acceleratorHours"] - result["idleAcceleratorHours"] == hours(2 * (7200 + 3 * 1000))
    assert result["waitSeconds"]["max"] == 105.5


def test_a_minimum_is_there_from_the_start_and_paid_for_until_the_last_variant_ends(simulated, saved, groups):
    warm, cold = groups(gpu=ONE_GPU | {"minSize": 1}), groups(gpu=ONE_GPU)
    document = simulated(saved("start,duration,accelerators\n0,1h,1"), "-f", warm, f"--compare=-f {cold}")
    kept, bought = document["variants"]
    assert (document["seconds"], kept["cost"], bought["cost"]) == (4315.5, 4.3155, 4.315)
    assert (kept["waitSeconds"]["max"], kept["nodesLaunched"], bought["nodesLaunched"]) == (0, 0, 1)


def test_reserved_nodes_add_nothing_to_the_cost(replayed):
    result = replayed("start,duration,accelerators\n0,1h,1", gpu=ONE_GPU | {"capacityType": "reserved"})
    assert (result["cost"], result["groups"][0]["cost"], result["nodeHours"]) == (0, 0, hours(4315))


def test_a_daemon_set_takes_its_room(simulated, saved, groups):
    container = {"name": "agent", "resources": {"requests": {"cpu": 2}}}
    agent = {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent"}}
    agent["spec"] = {"template": {"spec": {"containers": [container]}}}
    trace, cpu = saved("start,duration,count,cpu\n0,1h,3,1"), groups(cpu=CPU)
    document = simulated(trace, "-f", cpu, f"--compare=-f {cpu} -f {saved(agent)}")
    assert [each["peakNodes"] for each in document["variants"]] == [1, 3]


def test_a_pod_that_fits_nowhere_is_named_with_its_cause_and_waits_to_the_end(replayed):
    result = replayed("name,start,duration,accelerators\nok,0,1h,1\nml/big,0,1h,2", gpu=ONE_GPU)
    assert result["unplaced"] == [{"pod": "ml/big", "message": "gpu: needs 2 nvidia.com/gpu, a node offers 1"}]
    assert (result["podsNeverRun"], result["waitSeconds"]["max"]) == (1, 4315.5)


def test_nodes_that_boot_too_slowly_ever_to_be_used_do_not_keep_a_replay_going(replayed):
    result = replayed("start,duration,cpu\n0,1h,1", "--boot-delay=3h", "--scan-interval=10m", cpu=CPU)
    assert result["podsNeverRun"] == 1 < result["nodesLaunched"]


def test_the_series_add_up_to_the_totals(simulated, saved, groups):
    document = simulated(saved("start,duration,accelerators\n0,1h,1\n30m,7m,3"), "-f", groups(gpu=FOUR_GPUS))
    [result], step = document["variants"], document["stepSeconds"]
    totals = {"hourlyCost": "cost", "nodes": "nodeHours", "idleAccelerators": "idleAcceleratorHours"}
    for series, total in totals.items():
        areas = (mean * min(step, document["seconds"] - n * step) for n, mean in enumerate(result["series"][series]))
        assert result[total] == hours(sum(areas))
