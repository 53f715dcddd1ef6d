"""Public files of other projects. Each expected value was worked out from the file and the price list."""

import pytest

from tests.builders import DATA, GPU, ROOT, needs_data
from tests.cli.manifests import added, groups_of, node_group

pytestmark = needs_data

PRICES = "--prices", DATA / "ec2/prices-us-east-1.csv"
MANIFESTS = {  # The pods, what is bought for them over the whole catalog, and its cost or else what is said.
    "daemonset-neuron-device-plugin": (0, {}, 0),
    "deployment-triton": (1, {}, "no instance type has cloud.google.com/gke-accelerator"),
    "deployment-vllm-amd": (1, {"g4ad.2xlarge": 1}, 0.541),
    "deployment-vllm-nvidia": (1, {"g6f.xlarge": 1}, 0.237),
    "dra-shared-claim": (2, {"g6f.large": 1}, 0.202),
    "dra-template-cel": (4, {}, "Key not found in map"),
    "job-gaudi": (1, {}, "needs 700Gi memory, a node offers 697987Mi"),
    "jobset-pytorch-gpu": (2, {"g4dn.12xlarge": 1}, 3.912),
    "leaderworkerset-vllm-neuron": (4, {}, "the pods need 4 x trn1.32xlarge, at $86.00/h"),
    "mpijob-nccl": (3, {"g6f.large": 2}, 0.404),
    "pytorchjob-elastic": (2, {"g6f.large": 2}, 0.404),
    "raycluster-neuron": (3, {}, "the pods need 2 x trn1.32xlarge, at $43.00/h"),
    "statefulset-mig": (1, {"p4d.24xlarge": 1}, 21.958),
    "statefulset-volumes": (3, {"t4g.medium": 1}, 0.034),
    "volcano-job-neuron": (1, {}, "no instance type has instance-type, provisioner"),
}


@pytest.mark.parametrize("name", MANIFESTS)
def test_a_manifest_alone(planned, name):
    pods, nodes, outcome = MANIFESTS[name]
    plan = planned("-f", DATA / f"manifests/{name}.yaml", *PRICES)
    assert (plan["pendingPods"], added(plan)) == (pods, nodes)
    if isinstance(outcome, str):
        assert outcome in f"{plan['warnings']} {plan['unplaced']}"
    else:
        assert (plan["cost"]["added"], plan["unplaced"]) == (pytest.approx(outcome, abs=0.001), [])


def test_the_trainium_workloads_on_the_groups_that_they_were_written_for(planned, saved):
    labels = {"instance-type": "trn1-32xl", "provisioner": "cluster-autoscaler", "eks.amazonaws.com/nodegroup": "trn"}
    trn = node_group("trn", "trn1.32xlarge", labels=labels, allocatable={"vpc.amazonaws.com/efa": 8})
    head = node_group("head", "m5.4xlarge", labels={"instanceType": "mixed-x86", "provisionerType": "Karpenter"})
    names = "leaderworkerset-vllm-neuron", "raycluster-neuron", "volcano-job-neuron"
    plan = planned("-f", saved(trn, head), *(f"-f={DATA}/manifests/{name}.yaml" for name in names))
    assert (added(plan), plan["unplaced"]) == ({"trn": 7, "head": 1}, [])


def test_a_pod_with_no_toleration(planned):
    plan = planned("-f", ROOT / "examples/groups.yaml", "-f", DATA / "manifests/deployment-vllm-nvidia.yaml")
    assert {each["group"]: each["reason"] for each in plan["unplaced"][0]["reasons"]}["l40s"] == "UntoleratedTaint"


EKSCTL = {  # The minimum, size and maximum of each group, in order of name.
    "arm-and-inferentia": [(0, 1, 10)] * 3,
    "gpu-efa": [(0, size, 10) for size in (0, 0, 1, 0, 1)],
    "gpu-spot-ca-tags": [(0, 0, 10), (0, 0, 10), (0, 0, 4), (0, 0, 1), (0, 2, 3), (0, 0, 0)],
    "instance-selector": [(2, 2, 2)] * 2,
    "managed-groups": [(2, 2, 2), (2, 2, 2), (2, 3, 4)],
    "spot-mixed-instances": [(2, 2, 5)],
}


@pytest.mark.parametrize("name", EKSCTL)
def test_eksctl_sizes(planned, name):
    groups = planned("-f", DATA / f"eksctl/{name}.yaml")["groups"]
    assert [(each["min"], each["size"], each["max"]) for each in groups] == EKSCTL[name]


def test_eksctl_groups(planned):
    groups = groups_of(planned("-f", DATA / "eksctl/gpu-efa.yaml", "-f", DATA / "eksctl/instance-selector.yaml"))
    efa = {name: each["allocatable"].get("vpc.amazonaws.com/efa") for name, each in groups.items()}
    assert (efa["p4d-24xlarge-efa"], efa["g4dn-metal-efa"], efa["p3-8xlarge"]) == ("4", "1", None)
    assert "t3.small" in groups["mng"]["instanceTypes"]
    assert "c5.large" in groups["ng"]["instanceTypes"]
    plan = planned("-f", DATA / "eksctl/gpu-spot-ca-tags.yaml", "-f", DATA / "manifests/jobset-pytorch-gpu.yaml")
    assert added(plan) == {"4-gpu-spot-p3-8xlarge": 1}
    assert "version 3 of launch template lt-1234" in planned("-f", DATA / "eksctl/managed-groups.yaml")["warnings"][-1]


def test_dumps(planned):
    plan = planned("-f", DATA / "dumps/pods-pending-gpu.json", *PRICES)
    assert (added(plan), plan["cost"]["added"], plan["cost"]["estimated"]) == ({"g4dn.metal": 1}, 7.824, False)
    plan = planned("-f", DATA / "dumps")
    assert [each["node"] for each in plan["kept"]] == ["ip-10-0-1-23.ec2.internal", "minikube"]
    assert (plan["pendingPods"], plan["groups"]) == (1, [])
    assert (
        "mock-asg: skipped, because version 2 of launch template mock-lt-01 is not in the input" in plan["warnings"][0]
    )


def test_instance_types_are_those_of_the_catalog(planned, saved):
    groups = saved(*(node_group(kind, kind) for kind in ("dl1.24xlarge", "g4ad.xlarge", "p3.8xlarge")))
    described = planned("-f", groups, "-f", DATA / "ec2/older-gpu-types.json")["groups"]
    assert described == planned("-f", groups)["groups"]
    assert described[2]["allocatable"][GPU] == "4"


def test_tables_are_not_objects(refused):
    for table in DATA.glob("*/*.csv"):
        assert f"{table}:1: this is plain text" in refused("-f", table)
    assert ":1: the header lacks usd_per_hour" in refused(
        "-f", ROOT / "examples", "--prices", DATA / "ec2/instances.csv"
    )
