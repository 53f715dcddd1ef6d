"""Each parser of text gives a sound value or one clear refusal, whatever it is given."""

import math
from contextlib import suppress
from fractions import Fraction

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.builders import TAG, decide, decode, group, node, pod
from tests.dra.test_cel import DEVICE, MEMORY, A
from tests.fuzz.fuzzer import ODD_TEXT, ODD_TIMES
from trimtab.cli.flags.parse import parse
from trimtab.cli.flags.tables import COMMANDS
from trimtab.cloud.aws.discovery import parse_discovery
from trimtab.cloud.aws.tags import read_tags
from trimtab.cloud.options import OPTIONS
from trimtab.kube.cel import evaluate as cel
from trimtab.kube.codec.priorities import read_tiers
from trimtab.kube.codec.times import format_time, parse_time
from trimtab.model.dra import Unevaluable
from trimtab.model.duration import format_duration, parse_duration
from trimtab.model.errors import BadInput
from trimtab.model.quantity import LARGEST, parse_amount, parse_quantity
from trimtab.model.selector import selects

NUMBERS = ("0", "1", "007", "9" * 18, "9" * 70, ".", ".5", "-", "+", "e", "e-9", "e999")
MARKS = (",", ":", "=", "%", " ", "\ud800", *ODD_TEXT)


def soup(*words, most=6):
    """Text that is nearly right reaches further than random text."""
    return st.lists(st.sampled_from(words) | st.characters(), max_size=most).map("".join)


@given(soup(*NUMBERS, *MARKS, "Ki", "Ei", "m", "E"), st.sampled_from(["cpu", "memory"]))
def test_a_quantity_is_in_range_or_refused(text, resource):
    with suppress(BadInput):
        assert 0 <= parse_amount(resource, text) <= LARGEST


@given(st.decimals(0, 10**9, places=3), st.sampled_from([("m", Fraction(1, 1000)), ("Mi", 1 << 20), ("e2", 100)]))
def test_a_quantity_is_exact(number, unit):
    assert parse_quantity(f"{number:f}{unit[0]}") == Fraction(number) * unit[1]


@given(soup(*NUMBERS, *MARKS, "h", "m", "s", "ms", "ns"))
@example("1" * 250_000)
def test_a_duration_can_be_shown_again_or_is_refused(text):
    with suppress(BadInput):
        seconds = parse_duration(text)
        assert math.isclose(parse_duration(format_duration(seconds)), seconds, abs_tol=0.5)
        assert format_time(2e9 + seconds)


@given(soup(*ODD_TIMES, "2026-01-02", "T", "15:04:05", "Z", "+23:59", *MARKS, most=4))
def test_a_time_can_be_shown_again_or_is_refused(text):
    with suppress(BadInput):
        assert format_time(parse_time(text))


# A flag of the type FILE that is read while parsing would be sent to paths of the fuzzer's choosing.
FLAG_TYPES = {
    flag.type: flag.name for flag in COMMANDS["run"].flags if flag.type.name != "FILE" and flag.type.parse is not str
}
VALUES = soup(*NUMBERS, *MARKS, "true", "s", "h", "mon", "22:00", "[::1]", "random", "http://", most=5)


@pytest.mark.parametrize("name", sorted(set(FLAG_TYPES.values())))
@settings(max_examples=20)
@given(text=VALUES)
def test_a_flag_takes_its_value_or_is_named_in_the_refusal(name, text):
    try:
        parse(COMMANDS["run"], [f"--{name}={text}"])
    except BadInput as error:
        assert f"--{name}" in str(error)


@given(st.lists(soup("-", "--", "v", "o", "expander", "dry-run", "dry_run", "nodes", *MARKS, most=3), max_size=4))
def test_any_words_on_the_command_line(words):
    with suppress(BadInput):
        parse(COMMANDS["run"], words)


@given(soup("asg:tag=", "k", *MARKS), soup(*NUMBERS, *MARKS, "1:2:"))
def test_rules_of_discovery(rule, nodes):
    with suppress(BadInput):
        assert all(parse_discovery([rule], []).tags), "an empty key would match groups that were never meant"
    with suppress(BadInput):
        assert all(0 <= least <= most for least, most in parse_discovery([], [nodes]).named.values())


TAG_NAMES = ("label/", "taint/", "resources/", "resources/cpu", "resources/pods", "resources/nvidia.com/gpu")
TAGS = st.tuples(
    st.sampled_from([*TAG_NAMES, *(f"autoscaling-options/{name}" for name in OPTIONS)]),
    st.just("") | soup("a", *MARKS[:5], most=2),
).map(lambda parts: TAG + "".join(parts))


@settings(max_examples=60)
@given(st.dictionaries(TAGS, soup(*NUMBERS, *MARKS[:5], "h", "Ei", ":NoSchedule", most=2), max_size=4))
def test_a_bad_tag_is_named_and_the_group_can_still_be_planned_with(tags):
    assert all(any(key in problem for key in tags) for problem in read_tags(tags).problems)
    decide([group("m5.xlarge", tags=tags, members=["n"])], node("n"), pod("p", {"cpu": 3}), pod("q", {"cpu": 3}))


WORDS = st.sampled_from(["a", "b", ""])
TESTS = st.tuples(WORDS, st.sampled_from(["In", "NotIn", "Exists", "DoesNotExist"]), st.lists(WORDS, max_size=2))


@given(st.dictionaries(WORDS, WORDS), st.lists(TESTS, max_size=3), st.dictionaries(WORDS, WORDS))
def test_a_label_selector_means_what_kubernetes_says(equal, tests, labels):
    def holds(key, operator, values):
        met = key in labels and (operator.endswith(("Exists", "Exist")) or labels[key] in values)
        return met == (operator in ("In", "Exists"))

    expressions = [dict(zip(("key", "operator", "values"), each, strict=True)) for each in tests]
    spec = {"selector": {"matchLabels": equal, "matchExpressions": expressions}}
    selector = decode("PodDisruptionBudget", {"spec": spec}).selector
    assert selects(selector, labels) == (equal.items() <= labels.items() and all(holds(*each) for each in tests))


@given(soup("10:", "\n", " ", "- ", "[", "]", "'.*'", "(", "&a ", "*a", "!!", "? ", "\\", '"', "%", *MARKS, most=10))
@example('10: ["\\U99999999"]')
@example("10: &a [*a]")
def test_priorities(text):
    with suppress(BadInput):
        assert read_tiers(text)


CEL = (A, MEMORY, "device", ".attributes", ".all(a,", ".map(a,", ".matches(", ".find(", "quantity(", "semver(", "a")
CEL += (".add(", ".sum()", ".min()", ".asApproximateFloat()", "'1e999'", "[1,'a']", "1", "==", "&&", "r", "//")


@settings(max_examples=300)
@given(soup(*CEL, *"()[]{}'\"\\\n\ud800", most=8))
@example("quantity('1e999').asApproximateFloat() > 1")
@example("[1, 'a'].sum() == 1")
def test_a_device_selector_gives_a_verdict_or_a_short_reason(expression):
    try:
        assert cel.matches(expression, "x.example", DEVICE) in (True, False)
    except Unevaluable as error:
        assert len(str(error)) < 300
