"""trimtab and the real kube-scheduler find the same nodes, and would not if any one rule were broken."""

import pytest

from tests.differential import ours
from tests.differential.comparison import Tally, compare, first_disagreement, rules_of
from tests.differential.oracle import RELEASE, ask_scheduler
from tests.differential.records import Record
from tests.differential.report import describe
from tests.rig.tools import NotInstalled

CASES = 600


@pytest.fixture(scope="module")
def records(tmp_path_factory: pytest.TempPathFactory) -> list[Record]:
    try:
        return list(ask_scheduler(tmp_path_factory.mktemp("oracle"), cases=CASES, seed=0))
    except NotInstalled as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None


@pytest.fixture(scope="module")
def tally(records: list[Record]) -> Tally:
    return compare(records)


def test_every_case_agrees(tally):
    assert tally.cases == CASES
    if tally.disagreements:
        pytest.fail("\n".join(map(describe, tally.disagreements)), pytrace=False)


def test_every_rule_decides_some_case(tally):
    assert [rule for rule in rules_of(RELEASE) if not tally.decided[rule]] == []


@pytest.mark.parametrize("rule", rules_of(RELEASE))
def test_a_broken_rule_is_caught(records, tally, rule):
    # A cluster that is in dispute anyway would prove nothing.
    disputed = {each.seed for each in tally.disagreements}
    with ours.broken(rule):
        assert first_disagreement(record for record in records if record.seed not in disputed)
