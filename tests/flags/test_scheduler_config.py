"""--scheduler-config-file: each part of a KubeSchedulerConfiguration that changes where a pod fits."""

import pytest
import yaml

from tests.builders import GPU, TAG, ZONE, apart, decode, group, node, pod, pods, spread, together
from tests.flags.cases import WHOLE, Case, buying, policy
from tests.plan.test_resource_claims import CLASS, claimants
from tests.plan.test_volumes import EBS, claim, mounting, storage_class, volume, waiting
from trimtab.model.errors import BadInput

COVERED = {"scheduler-config-file"}

A = group("a", "m5.xlarge", price=1)
ZONES = [A, group("b", "m5.xlarge", zones="b", price=2)]
WEB = {"app": "web"}
IN_B = {"nodeSelectorTerms": [{"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["us-east-1b"]}]}]}
ON_PORT = [{"name": "main", "ports": [{"containerPort": 80, "hostPort": 80}]}]
ONE_ATTACHMENT = decode(
    "CSINode", {"metadata": {"name": "n"}, "spec": {"drivers": [{"name": EBS, "allocatable": {"count": 1}}]}}
)
SOLE_USE = [volume("v"), claim("c", "v", accessModes=["ReadWriteOncePod"])]


@pytest.fixture
def configured(tmp_path):
    def flag(*profiles, text=None):
        head = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
        path = tmp_path / "scheduler.yaml"
        path.write_text(yaml.safe_dump(head | {"profiles": list(profiles)}) if text is None else text)
        return f"--scheduler-config-file={path}"

    return flag


def without(*plugins, point="filter"):
    return {"plugins": {point: {"disabled": [{"name": name} for name in plugins]}}}


def arguments(plugin, **args):
    return {"pluginConfig": [{"name": plugin, "args": args}]}


TAINTED = buying([group("a", "m5.xlarge", tags={f"{TAG}taint/team": "x:NoSchedule"})], pod("p"))
WANTS_B = buying(ZONES, pod("p", nodeSelector={ZONE: "us-east-1b"}))
LICENSED = buying([A], pod("p", {"example.com/licence": 1}))
BY_ZONE = {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule"}
SPREAD_BY_DEFAULT = arguments("PodTopologySpread", defaultingType="List", defaultConstraints=[BY_ZONE])


def spread_out(constraints, **details):
    closed = node("x", unschedulable=True), node("y", zone="b", unschedulable=True)
    return buying(ZONES, *closed, pods(2, WHOLE, labels=WEB, topologySpreadConstraints=constraints, **details))


PARTS = {
    "cordons": (without("NodeUnschedulable"), buying([A], node("n", unschedulable=True), pod("p")), {"a": 1}, {}),
    "taints": (without("TaintToleration"), TAINTED, {}, {"a": 1}),
    "taints, at every point": (without("TaintToleration", point="multiPoint"), TAINTED, {}, {"a": 1}),
    "every filter": (without("*"), TAINTED, {}, {"a": 1}),
    "selectors": (without("NodeAffinity"), WANTS_B, {"b": 1}, {"a": 1}),
    "node affinity": (
        without("NodeAffinity"),
        buying(ZONES, pod("p", affinity={"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": IN_B}})),
        {"b": 1},
        {"a": 1},
    ),
    "ports": (without("NodePorts"), buying([A], pods(2, containers=ON_PORT)), {"a": 2}, {"a": 1}),
    "spread": (without("PodTopologySpread"), spread_out(spread(**WEB)), {"a": 1, "b": 1}, {"a": 2}),
    "anti-affinity": (
        without("InterPodAffinity"),
        buying([A], pods(2, labels=WEB, affinity=apart(**WEB))),
        {"a": 2},
        {"a": 1},
    ),
    "affinity": (without("InterPodAffinity"), buying([A], pod("p", affinity=together(app="db"))), {}, {"a": 1}),
    "volume affinity": (
        without("VolumeBinding"),
        buying(ZONES, volume("v", ZONE, "us-east-1b"), claim("p", "v"), mounting("p")),
        {"b": 1},
        {"a": 1},
    ),
    "volume zones": (
        without("VolumeZone"),
        buying(ZONES, volume("v", labels={ZONE: "us-east-1b"}), claim("p", "v"), mounting("p")),
        {"b": 1},
        {"a": 1},
    ),
    "exclusive volumes": (
        without("VolumeRestrictions"),
        buying([A], SOLE_USE, [mounting(name, "c", requests=WHOLE) for name in "xy"]),
        {"a": 1},
        {"a": 2},
    ),
    "attach limits": (
        without("NodeVolumeLimits"),
        buying([A], node("n"), ONE_ATTACHMENT, storage_class(), waiting("x", "y")),
        {"a": 1},
        {},
    ),
    "resource claims": (without("DynamicResources"), buying([A], CLASS, claimants("p")), {}, {"a": 1}),
    "ignored resources": (
        arguments("NodeResourcesFit", ignoredResources=["example.com/licence"]),
        LICENSED,
        {},
        {"a": 1},
    ),
    "ignored groups": (arguments("NodeResourcesFit", ignoredResourceGroups=["example.com"]), LICENSED, {}, {"a": 1}),
    "added affinity": (
        arguments("NodeAffinity", addedAffinity={"requiredDuringSchedulingIgnoredDuringExecution": IN_B}),
        buying(ZONES, pod("p")),
        {"a": 1},
        {"b": 1},
    ),
    "default spread": (SPREAD_BY_DEFAULT, spread_out([]), {"a": 2}, {"a": 1, "b": 1}),
}


@pytest.mark.parametrize(("profile", "scenario", "before", "after"), PARTS.values(), ids=list(PARTS))
def test_a_part_of_the_profile_changes_what_is_bought(configured, profile, scenario, before, after):
    Case(configured(profile), scenario, before, after).check()


BACK_ON = {"plugins": {"filter": {"disabled": [{"name": "*"}], "enabled": [{"name": "TaintToleration"}]}}}
NO_EFFECT = {
    "no profile": ([], TAINTED),
    "only its score is off": ([without("TaintToleration", point="score")], TAINTED),
    "turned on again": ([BACK_ON], TAINTED),
    "another scheduler's": (
        [without("*") | {"schedulerName": "batch"}, {"schedulerName": "default-scheduler"}],
        TAINTED,
    ),
    "resources always count": ([without("NodeResourcesFit")], buying([A], pods(2, WHOLE))),
    "cores cannot be ignored": ([arguments("NodeResourcesFit", ignoredResources=["cpu"])], buying([A], pods(2, WHOLE))),
    "another resource": ([arguments("NodeResourcesFit", ignoredResources=[GPU])], LICENSED),
    "a Job is not spread": ([SPREAD_BY_DEFAULT], spread_out([], owner="Job")),
    "a pod's own spread wins": ([SPREAD_BY_DEFAULT], spread_out([BY_ZONE | {"whenUnsatisfiable": "ScheduleAnyway"}])),
    "a default that is a wish": (
        [arguments("PodTopologySpread", defaultConstraints=[BY_ZONE | {"whenUnsatisfiable": "ScheduleAnyway"}])],
        spread_out([]),
    ),
    "empty sections": ([{"plugins": None, "pluginConfig": None}], TAINTED),
    "empty lists": (
        [{"plugins": {"filter": {"disabled": None}}, "pluginConfig": [{"name": "X", "args": None}]}],
        TAINTED,
    ),
}


@pytest.mark.parametrize(("profiles", "scenario"), NO_EFFECT.values(), ids=list(NO_EFFECT))
def test_the_rest_of_the_file_changes_nothing(configured, profiles, scenario):
    assert scenario(policy(configured(*profiles))) == scenario(policy(""))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "not a KubeSchedulerConfiguration"),
        ("kind: Pod", "not a KubeSchedulerConfiguration"),
        ("kind: [", "must be valid YAML"),
        ("{kind: KubeSchedulerConfiguration, profiles: 3}", "profiles"),
    ],
)
def test_a_wrong_file_is_refused(configured, text, said):
    with pytest.raises(BadInput, match=f"--scheduler-config-file=.*{said}"):
        policy(configured(text=text))
