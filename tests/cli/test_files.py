"""Files as people save them, and what is said of those that are wrong."""

import gzip
import io
import json
import sys

import pytest

from tests.builders import ROOT
from tests.cli.manifests import added, node_group, template, workload

EXAMPLES, CPU = ROOT / "examples", node_group("cpu")
DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  template:
    spec:
      nodeSelector:
        kubernetes.io/os: linux
      containers:
        - name: side
        - name: main
          resources:
            requests:
              memory: 1Gi
"""

SAVED_AS = {
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 with no mark": lambda text: text.encode("utf-16-le"),
    "files joined, each with a mark": lambda text: text.replace("---\n", "---\n\ufeff"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "empty documents": lambda text: f"---\n# nothing\n---\n{text}---\n",
}


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=list(SAVED_AS))
def test_files_as_people_save_them(planned, saved, save):
    text = (EXAMPLES / "workloads.yaml").read_text()
    assert planned("-f", EXAMPLES / "groups.yaml", "-f", saved(save(text)))["cost"]["added"] == 5.622


def test_unquoted_labels_stay_as_typed(planned, saved):
    group = "apiVersion: trimtab/v1\nkind: NodeGroup\nmetadata: {name: g}\nspec:\n  instanceTypes: [m5.large]\n"
    labels = planned("-f", saved(group + "  labels: {cuda: 12.10, spot: no}"))["groups"][0]["labels"]
    assert (labels["cuda"], labels["spot"]) == ("12.10", "no")


def test_standard_input(planned, monkeypatch):
    text = json.dumps(CPU) + "\n" + json.dumps(workload())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert added(planned("-f", "-")) == {"cpu": 1}


def test_an_empty_file_among_others_is_named(planned, saved):
    empty = saved("# The export failed.")
    assert f"{empty} holds no objects." in planned("-f", saved(CPU), "-f", empty)["assumptions"]


def test_anchors_merge_and_own_keys_win(planned, saved):
    text = """
kind: List
items:
  - &group
    apiVersion: trimtab/v1
    kind: NodeGroup
    metadata: {name: a}
    spec: &spec {instanceTypes: [m5.large], maxSize: 3}
  - {metadata: {name: b}, <<: *group, spec: {<<: [{minSize: 1}, *spec, {minSize: 2}], maxSize: ~}}
"""
    assert [(g["name"], g["min"], g["max"]) for g in planned("-f", saved(text))["groups"]] == [
        ("a", 0, 3),
        ("b", 1, 1000),
    ]


@pytest.mark.parametrize(("word", "pods"), [("yes", 0), ("Off", 1), ("True", 0)])
def test_a_switch_is_spelled_as_kubectl_allows(planned, saved, word, pods):
    assert planned("-f", saved(CPU, workload("Job", suspend=word)))["pendingPods"] == pods


def test_of_a_key_given_twice_the_last_counts_and_that_is_said(planned, saved):
    path = saved(DEPLOYMENT + "  replicas: 3\n")
    plan = planned("-f", saved(CPU), "-f", path)
    assert plan["pendingPods"] == 3
    assert f"{path}:17 gives replicas again, and the last one counts." in plan["assumptions"]


EDITS = {
    "a word for a number": (
        "replicas: 2",
        "replicas: two",
        ":6: Deployment web: spec.replicas is 'two'; write a whole",
    ),
    "a quantity": ("1Gi", "1GB", ":16: Deployment web: '1GB' is not a quantity"),
    "a negative quantity": ("1Gi", "-1Gi", ":16: Deployment web: memory is -1Gi"),
    "a list for a label": (
        "linux",
        "[linux]",
        ":10: Deployment web: spec.template.spec.nodeSelector.kubernetes.io/os is a list",
    ),
    "in a list": ("name: main", "name: {}", ":13: Deployment web: spec.template.spec.containers[1].name is a mapping"),
    "a missing field": ("  template:", "  templates:", ":5: Deployment web: spec.template is missing; add it"),
    "a kind in lower case": (
        "Deployment",
        "deployment",
        ":2: deployment web: there is no such kind; did you mean Deployment?",
    ),
    "a kind misspelt": (
        "Deployment",
        "Deploymnet",
        ":2: Deploymnet web: there is no such kind; did you mean Deployment?",
    ),
    "copied with its fence": (
        "apiVersion",
        "```yaml\napiVersion",
        ":1: found character that cannot start any token; remove",
    ),
    "a version long gone": (
        "apps/v1",
        "extensions/v1beta1",
        ":1: Deployment web: its apiVersion is missing or wrong; use apps/v1",
    ),
    "a tab": ("  replicas", "\treplicas", ":6: found character that cannot start any token"),
    "pasted from a page": ("  name: web", "\xa0\xa0name: web", ":4: this is indented with non-breaking spaces"),
    "a template": ("replicas: 2", "replicas: {{ .Values.n }}", ":6: a key is not text; this is a template; render it"),
    "no --- between two": ("1Gi\n", "1Gi\nkind: Job\n", ":17: kind is given twice; remove one, or put ---"),
    "an alias of nothing": ("linux", "*linux", ":10: no anchor &linux"),
    "a control character": ("linux", "\0", ":10: this holds a control character"),
}


@pytest.mark.parametrize(("old", "new", "said"), EDITS.values(), ids=list(EDITS))
def test_a_mistake_is_traced_to_its_line(refused, saved, old, new, said):
    path = saved(DEPLOYMENT.replace(old, new))
    assert f"{path}{said}" in refused("-f", path)


def test_so_is_one_in_a_later_item_of_a_later_json_value(refused, saved):
    items = {"kind": "List", "items": [workload(name="good"), workload(replicas="two")]}
    text = json.dumps(CPU, indent=1) + "\n" + json.dumps(items, indent=1)
    line = text[: text.index('"two"')].count("\n") + 1
    assert f":{line}: Deployment web: spec.replicas" in refused("-f", saved(text))
    assert f":{line}: Expecting value" in refused("-f", saved(text.replace('"two"', "two")))


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 8}]\n" for n in range(1, 12))
BROKEN = {
    "syntax": (["a: b\n  c: [d"], ":2: "),
    "not an object": (["hello"], "plain text"),
    "binary": ([b"\x89PNG\xff"], "UTF-8"),
    "no kind": ([{"a": 1}], "no kind"),
    "no api version": ([{"kind": "Deployment"}], "apps/v1"),
    "bad quantity": ([workload(template=template({"memory": "4GB"}))], "Deployment web: '4GB' is not a quantity"),
    "no name": ([workload(name="")], "metadata.name"),
    "bad toleration": ([workload(template=template(tolerations=[{"key": "k", "operator": "exists"}]))], "misspelt"),
    "bad replicas": ([workload(replicas="many")], "spec.replicas is 'many'; write a whole number"),
    "too many replicas": ([workload(replicas=10**9)], "at most 1000000"),
    "misspelt field": ([node_group("g", maxsize=1)], "spec.maxsize is not a field; did you mean maxSize?"),
    "bounds": ([node_group("g", minSize=3, maxSize=1)], "minSize 3 is above maxSize 1"),
    "one name twice": ([CPU, CPU], "another group named cpu"),
    "one node twice": ([node_group("a", nodes=["n"]), node_group("b", nodes=["n"])], "also in group a"),
    "a later format": ([CPU | {"apiVersion": "trimtab/v2"}], "trimtab/v2"),
    "misspelt choice": ([node_group("g", capacityType="Spot")], "spec.capacityType is 'Spot'; did you mean spot?"),
    "for another flag": ([{"apiVersion": "trimtab/v1", "kind": "Accelerators"}], "give it with --accelerators"),
    "a table": (["instance_type,usd_per_hour"], "--prices"),
    "half a gzip file": ([gzip.compress(b"a: b" * 99)[:20]], "damaged gzip"),
    "half a character": ([json.dumps(workload(name="\ud800"))], "invalid Unicode"),
    "too many pods in all": ([workload(name=name, replicas=600_000) for name in "ab"], "limit of 1,000,000 pods"),
    "an alias inside itself": (["a: &a [*a]"], "no anchor &a is complete"),
    "deep by aliases": ([f"a: &a {'[' * 60}{']' * 60}\nb: {'[' * 60}*a{']' * 60}"], "limit of 100 levels"),
    "deep JSON": (["[" * 200 + "]" * 200], "limit of 100 levels"),
    "alias bomb": ([BOMB], "aliases"),
    "deep": (["[" * 100_000], "nesting depth"),
}


@pytest.mark.parametrize(("content", "cause"), BROKEN.values(), ids=list(BROKEN))
def test_a_broken_file_gives_one_line(refused, saved, content, cause):
    path = saved(*content)
    said = refused("-f", path)
    assert str(path) in said
    assert cause in said


def test_what_cannot_be_opened(refused, monkeypatch):
    assert "File name too long" in refused("-f", "a manifest's text in place of its name" * 10)
    monkeypatch.setattr(sys, "stdin", None)
    assert "stdin is closed" in refused("-f", "-")


def test_a_file_past_the_size_limit_is_refused_unread(refused, tmp_path):
    with (tmp_path / "sparse").open("wb") as file:
        file.truncate((1 << 30) + 1)
    assert "more than the limit of 1,024 MiB" in refused("-f", tmp_path / "sparse")


def test_the_size_limit_holds_for_what_a_gzip_file_unpacks_to(refused, saved, monkeypatch):
    monkeypatch.setattr("trimtab.files.text.MOST_BYTES", 1 << 20)
    assert "more than the limit of 1 MiB" in refused("-f", saved(gzip.compress(b" " * (2 << 20))))


def test_a_vendor_file_may_have_numbers_where_text_is_usual(trimtab, saved):
    row = "{name: nvidia, readyLabels: {a/b: true}, models: [{model: 100, memoryMib: '8', words: {x: 1.10}}]}"
    path = saved(f"apiVersion: trimtab/v1\nkind: Accelerators\nvendors:\n- {row}\npresenceLabels:\n".encode("utf-16"))
    assert "nvidia.com/gpu=1" in trimtab("catalog", "g6e.xlarge", "--accelerators", path).out


def test_a_catalog_is_read_in_utf_16_and_refused_by_line(planned, refused, saved):
    text, group = (ROOT / "tests/fixtures/catalog-v1.jsonl").read_text(), saved(node_group("z", "z9.xlarge"))
    assert planned("-f", group, "--catalog", saved(text.encode("utf-16")))["groups"]
    assert ":4: this is not an instance catalog" in refused("-f", group, "--catalog", saved(text + "\n{}"))
