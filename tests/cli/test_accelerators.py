"""Hardware that no release knows, from a catalog row and a vendor row."""

import json

import pytest

from tests.builders import GPU, ROOT
from tests.cli.manifests import added, bare_node, node_group, template, workload

ROWS = ROOT / "tests/fixtures/accelerators-v1.yaml"
ROCKET = "acme.example/rocket"
HEAD = "apiVersion: trimtab/v1\nkind: Accelerators\n"


@pytest.fixture
def catalog(saved):
    """With one type from a vendor that nobody has heard of, and one new model from a known vendor."""
    header, row = (ROOT / "tests/fixtures/catalog-v1.jsonl").read_text().splitlines()[:2]
    devices = {"z1.xlarge": ("Acme", "Rocket One"), "z2.xlarge": ("NVIDIA", "Z200")}
    rows = [
        json.loads(row) | {"name": name, "devices": [{"manufacturer": maker, "model": model, "count": 2}]}
        for name, (maker, model) in devices.items()
    ]
    return saved("\n".join([header, *map(json.dumps, rows)]))


def job(requests, replicas=1, **spec):
    return workload(replicas=replicas, template=template(requests, **spec))


def test_an_invented_vendor_needs_only_its_row(planned, saved, catalog):
    selector = {"acme.example/product": "Acme-Rocket-One", "acme.example/generation": "1"}
    files = saved(node_group("g", "z1.xlarge"), job({ROCKET: 1}, 3, nodeSelector=selector))
    assert added(planned("-f", files, "--catalog", catalog)) == {}
    assert added(planned("-f", files, "--catalog", catalog, "--accelerators", ROWS)) == {"g": 2}


def test_its_partitions_come_from_the_row_too(planned, saved, catalog):
    files = saved(node_group("g", "z1.xlarge", labels={"acme.example/layout": "half"}), job({f"{ROCKET}-half": 1}, 4))
    assert added(planned("-f", files, "--catalog", catalog, "--accelerators", ROWS)) == {"g": 1}


def test_a_known_vendors_new_model_needs_no_row(planned, saved, catalog):
    files = saved(node_group("g", "z2.xlarge"), job({GPU: 2}, nodeSelector={f"{GPU}.product": "NVIDIA-Z200"}))
    assert added(planned("-f", files, "--catalog", catalog)) == {"g": 1}


def test_the_row_that_is_suggested_works(trimtab, saved, catalog):
    advice = trimtab("catalog", "z1", "--catalog", catalog).err
    rows = saved(advice[advice.index("{apiVersion") :].replace("RESOURCE", ROCKET))
    listed = trimtab("catalog", "z1", "--catalog", catalog, "--accelerators", rows)
    assert (f"{ROCKET}=2" in listed.out, listed.err) == (True, "")


def test_with_no_nodes_labels_are_assumed_and_the_plan_says_so(planned, saved):
    choosy = job({GPU: 1}, nodeSelector={f"{GPU}.product": "NVIDIA-L40S"})
    assumed = planned("-f", saved(node_group("g", "g6e.xlarge"), choosy))
    assert (added(assumed), f"{GPU}.product" in str(assumed["assumptions"])) == ({"g": 1}, True)
    assert added(planned("-f", saved(node_group("g", "g6e.xlarge"), choosy, bare_node("n")))) == {}
    assert "label" not in str(planned("-f", saved(node_group("g", "g6e.xlarge"), job({GPU: 1})))["assumptions"])


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "is empty"),
        ("vendors: []", "apiVersion"),
        (HEAD.replace("v1", "v2"), "trimtab/v2"),
        (HEAD + "vendors: [", ":3: "),
        (HEAD + "vendors: [{name: a, advertizes: {}}]", "advertizes"),
        (HEAD + "vendors: [{name: a, advertises: {RESOURCE: device}}]", "advertises"),
        (HEAD + "vendors: [{name: a, labels: {a.example/b: '{modle}'}}]", "{modle}"),
        (HEAD + "vendors: [{name: a, models: [{profiles: {half: 0}}]}]", "profiles"),
    ],
)
def test_a_bad_file_gets_one_clear_error(trimtab, saved, text, complaint):
    path = saved(text)
    result = trimtab("catalog", "g5", "--accelerators", path)
    assert (result.code, result.err.count("\n")) == (2, 1)
    assert str(path) in result.err
    assert complaint in result.err
