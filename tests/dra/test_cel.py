"""Selectors mean what they mean to kube-scheduler."""

import sys

import pytest

from trimtab.kube.cel import evaluate as cel
from trimtab.model.dra import Attribute, SliceDevice, Unevaluable
from trimtab.model.frozen import FrozenMap

DEVICE = SliceDevice(
    "d",
    FrozenMap(
        {
            "x.example/name": Attribute("string", "Big A100"),
            "x.example/index": Attribute("int", "3"),
            "x.example/healthy": Attribute("bool", "false"),
            "x.example/version": Attribute("version", "8.10.0+build"),
            "other.example/root": Attribute("string", "pci0"),
        }
    ),
    FrozenMap({"x.example/memory": "40Gi"}),
)
A = "device.attributes['x.example']"
MEMORY = "device.capacity['x.example'].memory"

TRUE = [
    "device.driver == 'x.example'",
    f"{A}.index == 3 && !{A}.healthy && device.attributes['other.example'].root == 'pci0'",
    f"{A}.name.lowerAscii().matches('^.*a100$') && {A}.name.split(' ')[0] == 'Big'",
    f"{A}.name.find('[0-9]+') == '100' && {A}.name.findAll('([A-Z])') == ['B', 'A'] && 'a'.find('b') == ''",
    f"{A}.name.replace(' ', '-') == 'Big-A100' && ['a', 'b'].join('-') == 'a-b'",
    f"{A}.absent == 1 || true",
    f"{A}.?absent.orValue(7) == 7 && !has({A}.absent) && 'index' in {A}",
    "device.attributes['no.example'].size() == 0 && !has(device.capacity[\"no.example\"].memory)",
    "device.attributes[?'no.example'].hasValue() && device.attributes.nodots.size() == 0",
    "!('no.example' in device.attributes) && device.attributes.size() == 2 && device.attributes['no.example'] == {}",
    "'device.attributes[' == 'device.' + 'attributes[' // it's device.attributes['x']",
    f"cel.bind(a, {A}, a.index > 2 && a.index < 4)",
    f"{A}.exists(key, value, key == 'index' && value == 3)",
    f"{MEMORY} == quantity('40960Mi') && {MEMORY}.compareTo(quantity('40G')) == 1",
    f"{MEMORY}.isGreaterThan(quantity('39Gi')) && !{MEMORY}.isLessThan(quantity('40Gi'))",
    f"{MEMORY}.asInteger() == 42949672960 && {MEMORY}.asApproximateFloat() > 5",
    "quantity('50k').add(20).sub(quantity('50k')).asInteger() == 20 && sign(quantity('-1m')) == -1",
    "!quantity('1500m').isInteger() && isQuantity('1e3') && !isQuantity('1K') && !isQuantity(' 1')",
    f"{A}.version == semver('8.10.0') && {A}.version.isGreaterThan(semver('8.9.0')) && {A}.version.minor() == 10",
    "semver('1.0.0-rc.2').isLessThan(semver('1.0.0-rc.10')) && semver('1.0.0-rc').isLessThan(semver('1.0.0'))",
    "semver('v01.2', true) == semver('1.2.0') && !isSemver('1.2') && !isSemver('1.2-rc', true)",
    "sets.contains([1, 2], [2]) && sets.intersects(['a'], ['a', 'b'])",
    "[1, 2].isSorted() && [1, 2].sum() == 3 && [2, 1].min() == 1 && [2, 1].sort() == [1, 2]",
]

FAILING = {
    f"{A}.absent == 1": "absent",
    "device.attributes['no.example'].name == 'a'": "name",
    f"{A}.index": "neither true nor false",
    f"{A}.index >": "does not compile",
    "quantity('lots') == quantity('1')": "'lots' is not a quantity",
    f"{A}.version.isGreaterThan(quantity('1'))": "version was expected",
    f"{A}.name.find('(') == ''": "cannot search",
    "lists.range(200).all(a, lists.range(200).all(b, true))": "budget",
    "lists.range(999999999).size() > 0": "too costly",
    "cel.bind(a, 'xx', " + "cel.bind(a, a + a + a + a, " * 14 + "a == ''" + ")" * 15: "too costly",
    "['xx']" + ".map(a, a + a + a + a)" * 14 + " == []": "too costly",
    "'xx'" + ".replace('x', 'xxxxxxxx')" * 12 + " == ''": "too costly",
    "true" + " && true" * 2000: "too costly",
}


@pytest.mark.parametrize("expression", TRUE)
def test_true_and_its_negation(expression):
    assert cel.matches(expression, "x.example", DEVICE) is True
    assert cel.matches(f"!({expression}\n)", "x.example", DEVICE) is False


@pytest.mark.parametrize(("expression", "message"), FAILING.items(), ids=[each[:50] for each in FAILING])
def test_a_failure_is_brief_and_says_why(expression, message):
    with pytest.raises(Unevaluable) as caught:
        cel.matches(expression, "x.example", DEVICE)
    assert message in str(caught.value).rpartition("`")[2]
    assert len(str(caught.value)) < 260


def test_without_the_library_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "cel_expr_python.cel", None)
    monkeypatch.setattr(cel, "_environment", cel._environment.__wrapped__)
    with pytest.raises(Unevaluable, match=r"pip install '\.\[dra\]'"):
        cel.matches("'compiled' != 'before'", "x.example", DEVICE)
