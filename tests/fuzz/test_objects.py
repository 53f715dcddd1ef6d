"""No object, and nothing in the status ConfigMap, stops the plan for everyone else or its telling.

TRIMTAB_TEST_SEEDS sets how many clusters are tried.
"""

import base64
import json
import os
import zlib

import pytest
from msgspec.structs import replace

from tests.builders import GPU, NOW, ROOT, decision, group, node, pod, pod_json
from tests.fuzz.fuzzer import Fuzzer
from trimtab.kube.codec.kinds import POD, RESOURCES, with_template
from trimtab.kube.status_map import status, stored
from trimtab.kube.status_map.controls import read_controls
from trimtab.model.notices import Planned
from trimtab.report.run.journal import Journal

SEEDS = range(int(os.environ.get("TRIMTAB_TEST_SEEDS", "40")))
EVERYTHING_ON = {flag: True for each in RESOURCES for flag in each.flags} | {"enable_proactive_scaleup": True}


def plan_and_tell(*objects, **settings):
    groups = [group("cpu", "m5.xlarge", members=["a", "b"]), group("gpu", "g5.xlarge")]
    made = decision(groups, node("a"), node("b"), *objects, pod("bystander", {GPU: 1}), **settings)
    Journal(dry_run=False).record(Planned(made.plan, made.memory))
    status.write_status(config_map := {"metadata": {}, "data": {}}, made.plan, made.memory, NOW)
    stored.write_state(config_map, made.memory)
    assert all(str(each.reason) for each in made.plan.kept)
    told = [each.pods for each in (*made.plan.unplaced, *made.plan.seated)]
    assert "ns/bystander" in str([told, [each.nodes for each in made.plan.scale_up]])
    return config_map["data"]


@pytest.mark.parametrize("seed", SEEDS)
def test_odd_objects_of_every_kind(seed):
    fuzzer = Fuzzer(seed)
    fuzzer.oddness = fuzzer.choice((0.01, 0.05, 0.2))
    bodies = [(with_template(each), fuzzer.object_of(each)) for each in RESOURCES for _ in range(2)]
    for number in range(6):
        body = fuzzer.object_of(POD)
        body["metadata"]["name"] = f"p-{number}"
        waiting = pod_json("")["status"]
        bodies.append((POD, body | {"status": waiting} if number % 2 else body))

    objects = [resource.read(json.dumps(body).encode())[0] for resource, body in bodies]

    written = plan_and_tell(objects, expander=(fuzzer.choice(("cheapest", "least-waste")),), **EVERYTHING_ON)
    assert stored.read_state(written)[1] == [], "what is stored can be read back"


def fixture(name):
    return json.loads((ROOT / "tests" / "fixtures" / f"{name}-v1.json").read_text())


@pytest.mark.parametrize("seed", SEEDS)
def test_odd_stored_state(seed):
    fuzzer = Fuzzer(seed)
    fuzzer.oddness = fuzzer.choice((0.02, 0.1))
    rows = json.loads(zlib.decompress(base64.b64decode(fixture("lessons")["zlib"])))
    rows = fuzzer.mutated([row | {"group": "gpu", "instanceType": "g5.xlarge"} for row in rows])
    data = {
        "trimtab-state": fuzzer.mutated(fixture("state")),
        "trimtab-gangs": fuzzer.mutated(fixture("gangs")),
        "trimtab-templates": {
            "version": 1,
            "zlib": base64.b64encode(zlib.compress(json.dumps(rows).encode())).decode(),
        },
    }

    memory, _ = stored.read_state({key: json.dumps(value) for key, value in data.items()})
    controls = read_controls(json.dumps(fuzzer.mutated(fixture("controls"))))

    plan_and_tell(controls, memory=replace(memory, timers_run_out=True), expander=("priority", "least-waste"))
