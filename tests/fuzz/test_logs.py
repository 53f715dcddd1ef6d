"""Whatever text reaches the log, it makes one line with the fields that we gave it."""

import json
import logging
import re

import pytest
import structlog
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.fuzz.fuzzer import CONTROL
from trimtab.report.run.logs import configure_logging

FIELD = r'(\w+)=(?:"(?:[^"\\]|\\.)*"|[^ "=]*)'


def keys_of(line):
    assert re.fullmatch(rf"{FIELD}(?: {FIELD})*", line), line
    return re.findall(FIELD, line)


@pytest.fixture(params=[False, True], ids=["text", "json"])
def logged(request, capsys):
    """The keys of each line since it was last asked."""

    def keys():
        lines = capsys.readouterr().err.splitlines()
        assert all(line.isprintable() and len(line) < 16_384 for line in lines)
        return [list(json.loads(line)) if request.param else keys_of(line) for line in lines]

    configure_logging(verbose=True, as_json=request.param, threshold=logging.INFO, file="", cluster="")
    yield keys
    structlog.reset_defaults()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from([*CONTROL, "\x7f", "\x85", "\ud800", " msg="]), max_size=6).map("".join))
def test_a_field_cannot_add_a_line_or_a_field(logged, text):
    structlog.get_logger().warning("found something odd", what=text, detail=ValueError(text))
    assert logged() == [["time", "level", "msg", "what", "detail"]]


def test_a_long_field_is_cut(logged):
    structlog.get_logger().warning("found something odd", what="x" * 100_000)
    assert logged() == [["time", "level", "msg", "what"]]
