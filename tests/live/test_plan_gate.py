"""`plan --live -f --fail-on-unplaced`, as a pull request's check."""

import json

import yaml

from tests.rig import objects
from tests.rig.aws import DISCOVERY_TAG


def test_a_change_passes_while_the_groups_can_hold_it(rig, tmp_path):
    def gate(*documents):
        (tmp_path / "change.yaml").write_text(yaml.safe_dump_all(documents))
        flags = "--live", "-f", str(tmp_path), f"--default-namespace={rig.namespace}", "--fail-on-unplaced", "-ojson"
        done = rig.command("plan", *flags)
        return done.returncode, {each["group"]: each["add"] for each in json.loads(done.stdout)["scaleUp"]}

    name = "eksctl-prod-nodegroup-cpu-NodeGroup-1A2B"
    rig.aws.create_group(name, "m5.large", desired=1, max_size=2)
    rig.deploy("web", 1, {"cpu": 1})
    rig.wait_running(1)
    larger = {"name": "cpu", "instanceType": "m5.large", "minSize": 0, "maxSize": 3, "tags": {DISCOVERY_TAG: "true"}}
    eksctl = {"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig", "nodeGroups": [larger]}

    assert gate(objects.deployment("web", 4, {"cpu": 1}), eksctl) == (3, {"cpu": 2})
    assert gate(objects.deployment("web", 3, {"cpu": 1}), eksctl) == (0, {"cpu": 2})
