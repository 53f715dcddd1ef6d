"""Steering and consolidation, with the real scheduler."""

from tests.rig import rbac
from tests.rig.aws import TEMPLATE_TAG
from tests.rig.kubelet import node_name
from tests.rig.rig import EAGER_SCALE_DOWN
from tests.rig.waiting import wait_for

GPU = "nvidia.com/gpu"
HELD = {f"{TEMPLATE_TAG}/taint/trimtab/steering": ":NoSchedule"}


def priced(tmp_path, **prices):
    rows = "".join(f"{kind.replace('_', '.')},{price}\n" for kind, price in prices.items())
    (path := tmp_path / "prices.csv").write_text(f"instance_type,usd_per_hour\n{rows}")
    return f"--prices={path}"


def test_without_the_right_to_steer_a_held_node_is_let_go_all_the_same(rig):
    rig.aws.create_group("cpu", "m5.large", tags=HELD)
    rig.deploy("web")

    trimtab = rig.trimtab("--placement=steered")

    rig.wait_running(1)
    assert 'cannot update resource "pods"' in str(wait_for(lambda: trimtab.logged(level="error"), "the complaint"))


def test_each_pod_lands_on_the_node_that_was_bought_for_it(rig, tmp_path):
    may_steer = {"apiGroups": [""], "resources": ["pods"], "verbs": ["update"]}
    rbac.create_account(rig.kube, "steering", [*rbac.CLUSTER_RULES, may_steer])
    rig.control_plane.write_kubeconfig(rig.kubeconfig, rbac.request_token(rig.kube, 3600, "steering"))
    for kind in ("g5.xlarge", "g5.2xlarge"):
        rig.aws.create_group(kind, kind, tags=HELD)
    rig.deploy("small", 3, {GPU: 1, "cpu": 1})
    rig.deploy("large", 3, {GPU: 1, "cpu": 6})
    wait_for(lambda: str(rig.pods()).count("'Unschedulable'") == 6, "the scheduler's verdicts")

    trimtab = rig.trimtab("--placement=steered", priced(tmp_path, g5_xlarge=1, g5_2xlarge=2))

    rig.wait_running(6)
    assert {pod["spec"]["nodeName"] for pod in rig.pods("small")} == set(map(node_name, rig.aws.instances("g5.xlarge")))
    assert (rig.aws.sizes(), trimtab.logged(level="error")) == ({"g5.xlarge": 3, "g5.2xlarge": 3}, [])


def test_a_large_gpu_node_with_one_small_job_is_replaced(rig, tmp_path):
    rig.aws.create_group("big", "g4dn.12xlarge", desired=1)
    rig.aws.create_group("small", "g4dn.xlarge")
    rig.deploy("job", requests={GPU: 1})
    rig.wait_running(1)

    rig.trimtab(*EAGER_SCALE_DOWN, "--consolidate", priced(tmp_path, g4dn_12xlarge=4, g4dn_xlarge=0.5))

    wait_for(lambda: rig.aws.sizes() == {"small": 1}, "the large node to go")
    assert [pod["spec"]["nodeName"] for pod in rig.wait_running(1)] == [node_name(rig.aws.instances("small")[0])]
