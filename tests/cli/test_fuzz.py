"""Whatever a file holds, `plan` answers or refuses in one line. TRIMTAB_TEST_FUZZ multiplies the number of cases."""

import copy
import json
import os
import random
import re
from functools import cache

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.builders import ROOT
from tests.cli.manifests import SAMPLES
from trimtab.cloud.aws.catalog import load_catalog
from trimtab.files.syntax import read_values
from trimtab.files.tables import Table

CASES = 12 * int(os.environ.get("TRIMTAB_TEST_FUZZ", "1"))
FIXTURES, GROUPS = ROOT / "tests/fixtures", ROOT / "examples/groups.yaml"
SCHEDULER = """
kind: KubeSchedulerConfiguration
profiles:
  - plugins: {filter: {disabled: [{name: NodePorts}]}}
    pluginConfig: [{name: PodTopologySpread, args: {defaultConstraints: [{topologyKey: a, maxSkew: 1}]}}]
"""
READERS = {
    "operators": ("-f", (SAMPLES / "operators.yaml").read_text()),
    "cluster": ("-f", (SAMPLES / "cluster.yaml").read_text()),
    "eksctl": ("-f", (SAMPLES / "eksctl.yaml").read_text()),
    "aws": ("-f", (SAMPLES / "aws.yaml").read_text()),
    "node group": ("-f", (FIXTURES / "node-group-v1.yaml").read_text()),
    "vendors": ("--accelerators", (FIXTURES / "accelerators-v1.yaml").read_text()),
    "scheduler": ("--scheduler-config-file", SCHEDULER),
    "catalog": ("--catalog", (FIXTURES / "catalog-v1.jsonl").read_text()),
    "prices": ("--prices", 'Prices\ninstance_type;usd_per_hour;zone\n"g6e.xlarge";1,861;us-east-1a\nm5.2xlarge;0,4\n'),
}
ODD = [
    None,
    "",
    "x",
    "a/b",
    "\x1b[2J",
    "\u0663",
    -1,
    0,
    0.5,
    7,
    10**30,
    "1e999",
    "nan",
    True,
    [],
    {},
    ["x"],
    [{}],
    {"a": {}},
]
NOISE = [
    *(bytes([each]) for each in b"\n\t\r\0\xff\"'\\,;:{}[]&*!#-"),
    b"---\n",
    b"*a",
    b"<<: ",
    b"\\ud800",
    b"9" * 5000,
]


def slots(value):
    for key, each in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(each, dict | list):
            yield from slots(each)


@cache
def parsed(text):
    return json.dumps(
        [json.loads(line) for line in text.splitlines()] if text[0] == "{" else [*yaml.safe_load_all(text)]
    )


def with_odd_value(text, dice):
    documents = json.loads(parsed(text))
    holder, key = dice.choice(list(slots(documents)))
    holder[key] = copy.deepcopy(dice.choice(ODD))
    return "\n".join(map(json.dumps, documents)).encode()


def with_noise(text, dice):
    data = bytearray(text.encode())
    for _ in range(dice.randint(1, 3)):
        at = dice.randrange(len(data))
        data[at : at + dice.choice([0, 0, 1, 20])] = dice.choice(NOISE)
    return bytes(data)


@pytest.mark.parametrize("reader", READERS)
def test_a_damaged_file_is_read_or_refused_in_one_line(trimtab, tmp_path, monkeypatch, reader):
    monkeypatch.setattr(
        "trimtab.cli.inputs.load.load_catalog", cache(load_catalog) if reader != "catalog" else load_catalog
    )
    (flag, text), path, codes = READERS[reader], tmp_path / "damaged", set()
    for seed in range(CASES):
        dice = random.Random(seed)
        path.write_bytes((with_odd_value if seed % 3 and reader != "prices" else with_noise)(text, dice))
        result = trimtab("plan", "-f", GROUPS, flag, path)
        codes.add(result.code)
        assert re.fullmatch(rf"trimtab: .*{path}.*[;?].*\n" if result.code else "", result.err), seed
        assert "\x1b" not in result.out + result.err
    assert codes - {0} == {2}


TEXT = st.text(st.characters(exclude_categories=["Cs"]), max_size=8)
KEYS = TEXT.filter(lambda key: key != "<<" and not key.startswith("\xa0"))
VALUES = st.recursive(TEXT, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3))


@settings(max_examples=40)
@given(VALUES, st.booleans())
def test_what_a_library_writes_is_read_back(value, flow):
    document = {"once": value, "again": value}
    for text in (yaml.safe_dump(document, default_flow_style=flow), json.dumps(document)):
        assert [each.body for each in read_values("file", text)] == [document]


@settings(max_examples=40)
@given(
    st.lists(st.integers(0, 10**11), min_size=1, max_size=4), st.sampled_from([",.", ".,", " ,", "'."]), st.booleans()
)
def test_numbers_in_any_locale_are_read_back(cents, marks, grouped):
    cells = [f"{each / 100:{',' * grouped}.2f}".translate(str.maketrans(",.", marks)) for each in cents]
    table = Table("file", ["name", "amount"], text="name;amount\n" + "\n".join(f"a;{cell}" for cell in cells))
    assert [row.number("amount") for row in table] == [each / 100 for each in cents]
