"""Full collections happen only in upkeep, so nothing may put it off for ever."""

import math
from types import SimpleNamespace

import pytest

from trimtab.cli.wiring import upkeep
from trimtab.control.controller import Step
from trimtab.model.commands import ListGroups

SCENARIOS = {
    "every step is quiet": (lambda _: False, [60, 120, 180, 240]),
    "it waits for a quiet step": (lambda now: now < 80, [80, 140, 200]),
    "every step has commands": (lambda _: True, [120, 240]),
}


@pytest.mark.parametrize(("busy", "expected"), SCENARIOS.values(), ids=list(SCENARIOS))
def test_garbage_is_collected(monkeypatch, busy, expected):
    now, collected = 0, []
    collector = SimpleNamespace(
        freeze=lambda: None, get_threshold=tuple, set_threshold=lambda *_: None, collect=lambda: collected.append(now)
    )
    monkeypatch.setattr(upkeep, "gc", collector)
    monkeypatch.setattr(upkeep, "time", SimpleNamespace(monotonic=lambda: now))
    after = upkeep.Upkeep().after

    for now in range(0, 250, 10):
        after(Step([ListGroups()] if busy(now) else [], [], math.inf))

    assert collected == expected
