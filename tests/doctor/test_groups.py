"""Discovery, tags and processes, from groups as AWS describes them."""

import json
import subprocess

import pytest

from tests.builders import GPU, TAG, group
from trimtab.cloud.aws.checks.commands import Commands
from trimtab.cloud.aws.checks.groups import check_discovery, check_listing, check_processes, check_tags
from trimtab.cloud.aws.discovery import parse_discovery
from trimtab.model.group import Listing, Oddity

COMMANDS = Commands("us-east-1")
CA = "k8s.io/cluster-autoscaler/"
RESOURCES = {"cpu", "memory", "ephemeral-storage", GPU, "nvidia.com/mig-1g.5gb", "vpc.amazonaws.com/pod-eni"}


def asg(tags=None, zones="a", suspended=()):
    return {
        "Tags": [{"Key": key, "Value": value} for key, value in (tags or {}).items()],
        "AvailabilityZones": list(zones),
        "SuspendedProcesses": [{"ProcessName": name} for name in suspended],
    }


def discovered(groups, rule="", nodes=()):
    return list(check_discovery(parse_discovery([f"asg:tag={rule}"] * bool(rule), nodes), groups, COMMANDS))


def arguments(paste):
    """What a shell would hand to the first command."""
    script = f"aws() {{ printf '%s\\0' \"$@\"; exit; }}\n{paste}"
    return subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True).stdout.split("\0")[:-1]


NEAR = {
    "a letter short": (f"{CA}enabled", {f"{CA}enable": "true"}, True),
    "another case": (f"{CA}production", {f"{CA}Production": "owned"}, True),
    "a space": (f"{CA}enabled", {f"{CA}enabled ": "true"}, True),
    "an underscore": (f"{CA}enabled", {"k8s.io/cluster_autoscaler/enabled": "true"}, True),
    "the value's case": ("scale=true", {"scale": "True"}, True),
    "turned off": ("scale=true", {"scale": "false"}, False),
    "disabled": (f"{CA}enabled", {f"{CA}disabled": "true"}, False),
    "another cluster": (f"{CA}production", {f"{CA}staging": "owned"}, False),
    "a numbered sister": (f"{CA}prod-1", {f"{CA}prod-2": "owned"}, False),
    "a lettered sister": (f"{CA}prod-a", {f"{CA}prod-b": "owned"}, False),
    "a sister that says so": (f"{CA}prod-east", {f"{CA}prod-west": "", "kubernetes.io/cluster/prod-west": ""}, False),
    "no tags": (f"{CA}enabled", {}, False),
}


@pytest.mark.parametrize(("rule", "tags", "near"), NEAR.values(), ids=list(NEAR))
def test_near_misses_of_the_rule(rule, tags, near):
    assert [each.code.name for each in discovered({"g": asg(tags)}, rule)] == [
        "NothingDiscovered",
        *["NearMiss"] * near,
    ]


def test_with_no_rule_it_offers_those_that_the_groups_would_match():
    (finding,) = discovered({"g": asg({f"{CA}enabled": "true", f"{CA}prod": "owned", f"{TAG}label/a": "b"})})
    assert finding.paste == f"--node-group-auto-discovery=asg:tag={CA}enabled,{CA}prod"


def test_a_misspelt_name():
    near, far = discovered({"gpu-workers": asg(), "web": asg()}, nodes=["0:3:gpu-worker", "0:1:zzz", "0:1:web"])
    assert (near.severity, near.paste, far.severity, far.paste) == ("error", "--nodes=0:3:gpu-workers", "error", "")


MISSPELT = {
    "the prefix": (f"{CA}node-templates/label/a", "b", "label/a", "b"),
    "the domain": ("k8s.io/cluster_autoscaler/node-template/label/a.io/b", "c", "label/a.io/b", "c"),
    "the family": (f"{TAG}labels/a", "b", "label/a", "b"),
    "the family and the name": (f"{TAG}resource/{GPU}s", "1", f"resources/{GPU}", "1"),
    "a core resource": (f"{TAG}resources/ephemeral_storage", "9Gi", "resources/ephemeral-storage", "9Gi"),
    "an option": (
        f"{TAG}autoscaling-options/scale-down-unneeded-time",
        "5m",
        "autoscaling-options/scaledownunneededtime",
        "5m",
    ),
    "an effect alone": (f"{TAG}taint/a", "NoSchedule", "taint/a", ":NoSchedule"),
    "the effect as EKS writes it": (f"{TAG}taint/a", "true:NO_EXECUTE", "taint/a", "true:NoExecute"),
    "a taint as kubectl writes it": (f"{TAG}taints/a", "a=b:noschedule", "taint/a", "b:NoSchedule"),
}


@pytest.mark.parametrize(("key", "value", "meant", "better"), MISSPELT.values(), ids=list(MISSPELT))
def test_did_you_mean(key, value, meant, better):
    (finding,) = check_tags({"g": asg({key: value})}, RESOURCES, COMMANDS)
    (tag,) = json.loads(arguments(finding.paste)[-1])
    assert (tag["Key"], tag["Value"]) == (TAG + meant, better)
    assert ("delete-tags" in finding.paste) == (key != TAG + meant)


def test_good_tags_and_other_tools_tags_pass():
    names = GPU, "nvidia.com/mig-2g.10gb", "vpc.amazonaws.com/efa", "hugepages-2Mi", "example.com/dongle"
    tags = {f"{TAG}resources/{name}": "1" for name in names} | {f"{TAG}taint/a": "b:NoSchedule", f"{TAG}label/a": ""}
    tags |= {
        f"{CA}enabled": "true",
        "Name": "x",
        "kubernetes.io/cluster/a/label/b": "",
        "": "",
        "eks:cluster-name": "a",
    }
    assert not list(check_tags({"g": asg(tags)}, RESOURCES, COMMANDS))


@pytest.mark.parametrize("tags", [{f"{TAG}taint/a": "true"}, {f"{TAG}resources/cpu": "lots"}, {f"{TAG}colour/a": "b"}])
def test_a_tag_that_cannot_be_guessed_at_is_still_reported(tags):
    (finding,) = check_tags({"g": asg(tags)}, RESOURCES, COMMANDS)
    assert (finding.code.name, bool(finding.fix)) == ("IgnoredTag", True)


@pytest.mark.parametrize(
    ("described", "codes"),
    [
        (asg(), []),
        (asg(zones="ab"), ["ZoneRebalancing"]),
        (asg(zones="ab", suspended=["AZRebalance"]), []),
        (asg(suspended=["Launch", "Terminate", "HealthCheck"]), ["SuspendedProcess"]),
    ],
)
def test_processes(described, codes):
    assert [each.code.name for each in check_processes({"g": described}, COMMANDS)] == codes


@pytest.mark.parametrize("name", ['it\'s $(a) `b` "c"; d,e=[f]', "two\nlines \x1b[2J", "-x ü"])
def test_a_name_stays_a_name_in_a_command(name):
    (finding,) = check_processes({name: asg(zones="ab")}, COMMANDS)
    assert f"--auto-scaling-group-name={name}" in arguments(finding.paste)
    (tag,) = json.loads(arguments(COMMANDS.set_tags(name, {name: name}))[-1])
    assert tag["ResourceId"] == tag["Key"] == tag["Value"] == name


def test_a_group_that_the_provider_skips_is_an_error_and_its_other_remarks_are_warnings():
    oddities = Oddity("group lost", "skipped, because of this; do that"), Oddity("group kept", "odd; mend it")
    found = check_listing(Listing((group("kept", "m5.large"),), oddities), {"kept": asg(), "lost": asg()})
    assert [(each.severity, each.subject, each.fix) for each in found] == [
        ("warning", "group kept", "mend it"),
        ("error", "group lost", "do that"),
    ]
