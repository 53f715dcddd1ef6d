"""What launch templates, images and EKS say that a group's next node will offer."""

import base64
import gzip

import pytest

from tests.aws.groups import bought_for, create_asg, create_group, create_template, mixed, only_group, types_of
from tests.builders import GPU, TAG, pod, pods
from tests.rig.aws import X86_IMAGE
from trimtab.cloud.aws.launch import decode_configuration
from trimtab.model.node import ARCH, OS
from trimtab.model.quantity import DISK, GIB, MEMORY, PODS

EFA = "vpc.amazonaws.com/efa"
EKS_TAGS = {"eks:cluster-name": "prod", "eks:nodegroup-name": "ml"}


def disks(**sizes):
    mappings = [{"DeviceName": f"/dev/{name}", "Ebs": {"VolumeSize": size}} for name, size in sizes.items()]
    return {"BlockDeviceMappings": mappings}


def usable_gib(machine):
    """Of the volume, before the kubelet's share."""
    return round((machine.allocatable[DISK] / GIB + 1) / 0.891)


def test_efa_comes_from_the_launch_template_and_hugepages_out_of_memory(aws, connect):
    hugepages = {f"{TAG}resources/hugepages-2Mi": "10Gi"}
    cards = [{"NetworkCardIndex": n, "InterfaceType": "efa-only" if n else "efa"} for n in range(4)]
    create_group(aws, "with", "p4d.24xlarge", {"NetworkInterfaces": cards}, tags=hugepages)
    create_group(aws, "bare", "p4d.24xlarge", {}, tags=hugepages)
    create_group(aws, "plain", "p4d.24xlarge", {})
    provider = connect()

    assert bought_for(provider, pods(2, {GPU: 8, EFA: 4, "hugepages-2Mi": "5Gi"})) == {"with": 2}
    bare, plain, _ = (group.machines[0].allocatable[MEMORY] for group in provider.list_groups().groups)
    assert plain - bare == 10 * GIB


def test_a_managed_groups_labels_and_taints_are_known_from_eks_alone(aws, front, connect):
    aws.create_group("eks-ml", "m6i.xlarge", tags=EKS_TAGS | {f"{TAG}label/team": "stale"})
    nodegroup = {"labels": {"team": "ml"}, "taints": [{"key": "dedicated", "effect": "NO_SCHEDULE"}]}
    front.answer("DescribeNodegroup", {"nodegroup": nodegroup | {"status": "ACTIVE"}})
    provider = connect()
    wants = {"nodeSelector": {"team": "ml", "eks.amazonaws.com/nodegroup": "ml"}}

    assert bought_for(provider, pod("p", **wants, tolerations=[{"key": "dedicated"}])) == {"eks-ml": 1}
    assert bought_for(provider, pod("p", **wants)) == {}
    assert front.count("DescribeNodegroup") == 1


def test_a_managed_group_gives_its_system_disk_and_market_and_holds_still_while_it_updates(aws, front, connect, clock):
    aws.create_group("eks-ml", "m6i.xlarge", tags=EKS_TAGS)
    nodegroup = {"amiType": "WINDOWS_CORE_2022_x86_64", "diskSize": 80, "capacityType": "SPOT", "status": "UPDATING"}
    front.answer("DescribeNodegroup", {"nodegroup": nodegroup | {"tags": {f"{TAG}resources/example.com/seat": "3"}}})
    provider = connect()

    group = only_group(provider)

    [machine] = group.machines
    assert (machine.labels[OS], machine.labels["node.kubernetes.io/windows-build"]) == ("windows", "10.0.20348")
    assert (usable_gib(machine), machine.allocatable["vpc.amazonaws.com/PrivateIPv4Address"]) == (80, 14)
    assert (group.capacity_type, group.labels["eks.amazonaws.com/capacityType"]) == ("spot", "SPOT")
    assert (group.resources, group.cannot_shrink) == ({"example.com/seat": 3}, "EKS is updating it")
    front.answer("DescribeNodegroup", {"nodegroup": nodegroup | {"status": "ACTIVE"}})
    clock.now += 30
    assert not only_group(provider).cannot_shrink


IMAGES = {
    "the image's own disk": ({"RootDeviceName": "/dev/sda1"} | disks(sda1=75), disks(xvda=500), 75, "linux"),
    "the template's disk": ({"RootDeviceName": "/dev/xvda"} | disks(xvda=20), disks(xvda=200), 200, "linux"),
    "Bottlerocket": ({"Name": "bottlerocket-aws-k8s"} | disks(xvda=18, xvdb=20), disks(xvdb=90), 90, "linux"),
    "Windows": ({"Platform": "windows", "RootDeviceName": "/dev/sda1"}, {}, 50, "windows"),
}


@pytest.mark.parametrize(("image", "template", "gib", "system"), IMAGES.values(), ids=list(IMAGES))
def test_the_image_says_which_disk_holds_pods_and_which_system_runs(aws, front, connect, image, template, gib, system):
    create_group(aws, "cpu", "m5.large", template)
    front.answer("DescribeImages", {"Images": [{"ImageId": X86_IMAGE} | image]})
    [machine] = only_group(connect()).machines
    assert (usable_gib(machine), machine.labels[OS]) == (gib, system)


def test_an_image_named_by_a_parameter_is_resolved(aws, front, connect):
    aws.create_group("cpu", "m5.large")

    def version(call):
        image = "ami-1" if call.get("ResolveAlias") else "resolve:ssm:/our/image"
        data = {"InstanceType": "m5.large", "ImageId": image}
        return {
            "LaunchTemplateVersions": [{"LaunchTemplateId": "lt-1", "VersionNumber": 1, "LaunchTemplateData": data}]
        }

    front.answer("DescribeLaunchTemplateVersions", version)
    front.answer("DescribeImages", {"Images": [{"ImageId": "ami-1", "Platform": "windows"}]})
    assert only_group(connect()).machines[0].labels[OS] == "windows"


def test_an_override_brings_its_own_template(aws, connect):
    create_template(aws, disks(xvda=30))
    create_template(aws, {"UserData": base64.b64encode(b"maxPods: 17").decode()} | disks(xvda=100), name="arm")
    arm = {"InstanceType": "m6g.large", "LaunchTemplateSpecification": {"LaunchTemplateName": "arm", "Version": "1"}}
    create_asg(aws, "both", **mixed({"InstanceType": "m5.large"}, arm))

    found = [(m.labels[ARCH], usable_gib(m), m.allocatable[PODS]) for m in only_group(connect()).machines]

    assert found == [("amd64", 30, 29), ("arm64", 100, 17)]


USER_DATA = {
    "bootstrap.sh": (b"/etc/eks/bootstrap.sh prod --use-max-pods false --kubelet-extra-args '--max-pods=110'", 110),
    "nodeadm": (b"spec:\n  kubelet:\n    config:\n      maxPods: 58\n", 58),
    "JSON": (b'{"maxPods": 250}', 250),
    "Bottlerocket": (b'[settings.kubernetes]\n"max-pods" = 98\n', 98),
    "gzipped": (gzip.compress(b"--max-pods 44"), 44),
    "a comment": (b"# --max-pods=300\n", 0),
    "a variable": (b"--max-pods=$MAX_PODS", 0),
    "broken": (b"\x1f\x8b not gzip", 0),
}


@pytest.mark.parametrize(("user_data", "limit"), USER_DATA.values(), ids=list(USER_DATA))
def test_the_pod_limit_is_read_from_user_data_where_it_is_plain(user_data, limit):
    configuration = {"LaunchConfigurationName": "old", "UserData": base64.b64encode(user_data).decode()}
    assert decode_configuration(configuration).max_pods == limit


def test_a_group_that_chooses_by_attributes_may_launch_all_that_match(aws, front, connect):
    create_template(aws, {})
    requirements = {"VCpuCount": {"Min": 4, "Max": 8}, "MemoryMiB": {"Min": 8192}}
    create_asg(aws, "any", **mixed({"InstanceRequirements": requirements}))
    matches = [{"InstanceType": name} for name in ("m5.xlarge", "c5.2xlarge")]
    front.answer("GetInstanceTypesFromInstanceRequirements", {"InstanceTypes": matches})

    assert types_of(connect().list_groups()) == {"any": ["c5.2xlarge", "m5.xlarge"]}
    [asked] = (call.arguments for call in front.calls if call.action.startswith("GetInstanceTypes"))
    assert (asked["ArchitectureType.1"], asked["InstanceRequirements.VCpuCount.Max"]) == ("x86_64", "8")
    assert front.count("DescribeInstanceTypes") == 1


def test_a_network_with_no_way_to_eks_still_scales_and_asks_ever_less_often(aws, front, connect, clock):
    aws.create_group("eks-ml", "m6i.xlarge", tags=EKS_TAGS, desired=1)
    front.fail("DescribeNodegroup", 503, "ServiceUnavailable", times=99)
    provider = connect()
    for _ in range(8):
        listing = provider.list_groups()
        clock.now += 30

    assert [group.cannot_grow for group in listing.groups] == [""]
    assert "labels and taints are known only from its nodes" in listing.oddities[0].message
    assert front.count("DescribeNodegroup") == 4
