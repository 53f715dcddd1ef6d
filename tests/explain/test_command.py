import json

import pytest

from tests import schemas
from tests.builders import ROOT, pod_json

EXAMPLES = "-f", ROOT / "examples"


def manifest(name, **details):
    return {"apiVersion": "v1", "kind": "Pod"} | pod_json(name, **details)


@pytest.mark.parametrize("words", ["pod ml/chat-0", "pods chat-0", "pod/chat-0", "pod/ml/chat-0", "pod chat"])
def test_a_pod_is_found_however_it_is_named(trimtab, words):
    document = json.loads(trimtab("explain", *words.split(), *EXAMPLES, "-ojson").out)
    schemas.check("explain", document)
    assert (document["name"], document["verdict"]) == ("ml/chat-0", "ScaleUp")


MISTAKES = {
    "": "say what to explain",
    "pod": "say what to explain",
    "gruop cpu": "cannot explain a 'gruop'; did you mean group?",
    "pod ml/trian-0": "there is no pod 'ml/trian-0'; did you mean ml/train-0?",
    "group zzz": "there is no group 'zzz'; there are cpu, ",
    "node n": "there is no node 'n'; the input has no nodes",
}


@pytest.mark.parametrize("words", MISTAKES)
def test_a_mistake_gets_one_line(trimtab, words):
    result = trimtab("explain", *words.split(), *EXAMPLES)
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert MISTAKES[words] in result.err


def test_a_name_that_two_namespaces_have_must_be_told_apart(trimtab, saved):
    result = trimtab("explain", "pod", "p", *EXAMPLES, "-f", saved(manifest("a/p"), manifest("b/p")))
    assert result.err == "trimtab: there is a p in each of a, b; write it like a/p\n"


def test_names_stay_text_and_lines_fit_the_terminal(trimtab, saved, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    odd = manifest("odd", nodeSelector={"team": "\x1b[2Jx\nhelp: forged"})
    lines = trimtab("explain", "pod", "odd", *EXAMPLES, "-f", saved(odd)).out.splitlines()
    assert all(line.isprintable() and len(line) <= 80 and not line.startswith("help: forged") for line in lines)
    assert "help: label cpu's nodes team=\\x1b[2Jx\\nhelp: forged" in lines
