"""The black-box benchmark: its stand-ins answer as the real servers do, and it runs. No time is judged."""

import json
import re
import subprocess

import boto3
import pytest

from bench.blackbox.__main__ import main
from bench.blackbox.objects.item import Change
from bench.blackbox.objects.nodes import INSTANCE_TYPE
from bench.blackbox.objects.population import Population
from bench.blackbox.servers.cloud import stand_in
from bench.blackbox.servers.real import real
from bench.blackbox.servers.replay import replayed
from tests.rig import tools
from tests.rig.environment import isolated
from tests.rig.rig import DISCOVERY_FLAG
from tests.rig.waiting import wait_for

NODES = 12
PODS = "/api/v1/pods"


def unversioned(body):
    return body | {"metadata": body["metadata"] | {"resourceVersion": ""}}


def watch(kube, version, count):
    """The first events after that version. There are none while the server's cache is being filled."""
    with kube.http.stream("GET", PODS, params={"watch": "true", "resourceVersion": version}) as response:
        lines = zip(range(count), response.iter_lines(), strict=False)
        return [json.loads(line) for _, line in lines] if response.is_success else []


def story(kube, version, count):
    """The real server ends a watch that falls behind."""
    events = []
    while len(events) < count:
        events += watch(kube, version, count - len(events))
        version = events[-1]["object"]["metadata"]["resourceVersion"] if events else version
    return [(each["type"], unversioned(each["object"])) for each in events]


def await_expiry(kube, version):
    wait_for(lambda: any(each["object"].get("code") == 410 for each in watch(kube, version, 1)), "its expiry")


def paged(kube):
    page = {"metadata": {"continue": ""}}
    while "continue" in page["metadata"]:
        page = kube.get(PODS, limit="100", **{"continue": page["metadata"]["continue"]})
        yield page["items"]


def decision(cluster, cloud):
    command = [tools.TRIMTAB, "plan", "-ojson", f"--kubeconfig={cluster.kubeconfig}", DISCOVERY_FLAG]
    printed = subprocess.run(command, env=isolated(AWS_ENDPOINT_URL=cloud.url), capture_output=True, check=True).stdout
    return json.loads(printed) | {"seconds": None}


def test_the_replayed_server_answers_as_the_real_one_does(tmp_path_factory):
    population = Population(NODES)
    items = list(population.items())
    changes, unseen = [*population.change(40), Change(population.marker())], Change(population.marker())
    answers = []
    for server in (real, replayed):
        with (
            server(tmp_path_factory.mktemp("server"), items) as cluster,
            stand_in([*population.groups, population.reserved], population.nodes) as cloud,
        ):
            kube = cluster.kube
            version = kube.get(PODS, limit="1")["metadata"]["resourceVersion"]
            cluster.apply(changes)
            events = story(kube, version, len(changes))
            cluster.apply_unseen(unseen)
            await_expiry(kube, version)
            pages = list(paged(kube))
            pods = {pod["metadata"]["uid"]: unversioned(pod) for page in pages for pod in page}
            nodes = {node["metadata"]["uid"]: unversioned(node) for node in kube.list("/api/v1/nodes")}
            answers.append((events, [len(page) for page in pages], pods, nodes, decision(cluster, cloud)))

    for expected, given in zip(*answers, strict=True):
        assert given == expected
    events, pages, _, _, plan = answers[0]
    assert {kind for kind, _ in events} == {"ADDED", "MODIFIED", "DELETED"}
    assert pages == [100, 100, 100, 62]
    assert [(each["group"], each["add"]) for each in plan["scaleUp"]] == [(population.reserved.name, 2)]


def lacking(given, expected, path=""):
    """The paths at which `given` says something that `expected` does not."""
    if isinstance(given, dict):
        return [each for key in given for each in lacking(given[key], expected.get(key), f"{path}.{key}")]
    if isinstance(given, list) and len(given) == len(expected or ()):
        return [each for pair in zip(given, expected or (), strict=True) for each in lacking(*pair, path)]
    return [] if given == expected else [path]


def test_the_stand_in_for_aws_says_only_what_moto_does(rig):
    group = Population(NODES).reserved
    rig.kubelet.hold_boot = True
    rig.aws.create_group(group.name, INSTANCE_TYPE, max_size=group.max_size, zone=group.zone, tags=group.tags)

    def answers(url):
        autoscaling, ec2 = (boto3.client(name, endpoint_url=url) for name in ("autoscaling", "ec2"))
        autoscaling.set_desired_capacity(AutoScalingGroupName=group.name, DesiredCapacity=2)
        [asg] = autoscaling.describe_auto_scaling_groups(AutoScalingGroupNames=[group.name])["AutoScalingGroups"]
        template = {"LaunchTemplateId": asg["LaunchTemplate"]["LaunchTemplateId"], "Versions": ["1"]}
        [version] = ec2.describe_launch_template_versions(**template)["LaunchTemplateVersions"]
        [image] = ec2.describe_images(ImageIds=[version["LaunchTemplateData"]["ImageId"]])["Images"]
        [kind] = ec2.describe_instance_types(InstanceTypes=[INSTANCE_TYPE])["InstanceTypes"]
        return [asg, version, image, kind]

    with stand_in([group], []) as cloud:
        different = lacking(answers(cloud.url), answers(rig.aws.url))
        assert cloud.instances == 2
    named_by_the_cloud = {"CreatedTime", "InstanceId", "LaunchTemplateId", "LaunchTemplateName"}
    assert {path.rpartition(".")[2] for path in different} == named_by_the_cloud


def table(capsys):
    rows = (re.split(r"\s{2,}", line.strip()) for line in capsys.readouterr().out.splitlines())
    return {name: cells for name, *cells in rows}


def test_every_measurement_runs_to_its_end(capsys):
    ours = f"--ours={tools.TRIMTAB} run --scan-interval=500ms"
    figures = "quiet", "events", "memory", "reaction", "flood"
    assert main([ours, "--replay", f"--nodes={NODES}", "--seconds=1", "--samples=1", *figures]) == 0
    rows = table(capsys)
    assert rows["nodes bought"] == ["0"]
    assert rows["nodes found unneeded"] != ["0"]
    assert {"Peak resident memory, with a relist", "The same, worst", "nodes beyond the fewest possible"} <= rows.keys()
    assert "none came" not in str(rows)


def test_each_autoscaler_gets_a_column_and_one_that_dies_spoils_only_its_own(capsys):
    others = f"--beside={tools.TRIMTAB.with_name('cluster-autoscaler')} --v=4", "--beside=false"
    assert main([*others, "--replay", f"--nodes={NODES}", "start"]) == 1
    rows = table(capsys)
    assert rows["trimtab"] == ["cluster-autoscaler", "false"]
    assert [cell.endswith(" s") for cell in rows["Start to first decision, CPU"]] == [True, True, False]
    assert rows["Ran to the end"] == ["-", "-", "no"]


@pytest.mark.parametrize("mistake", ["--beside=no-such-program", "--beside='", "--nodes=3", "--seconds=nan", "speed"])
def test_a_mistake_is_refused_before_anything_starts(mistake):
    with pytest.raises(SystemExit, match="2"):
        main([mistake])
