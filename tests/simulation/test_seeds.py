"""The first seeds of the search that `make seeds` runs in full."""

import itertools
import os
import subprocess
import sys
from functools import cache

import pytest

from tests.builders import ROOT
from tests.simulation.adapters import Aws
from tests.simulation.faults import WRITES
from tests.simulation.run import Run, Story
from tests.simulation.scenarios import cpu
from tests.simulation.stories import story_of
from tests.simulation.wire import CODES
from trimtab.cloud.conformance import check_provider

_SEEDS, _BATCH = 300, 50


@cache
def played(seed):
    """Its violation, and the writes that failed, each with its code."""
    run = Run(story_of(seed))
    violation = run.play()
    return violation and str(violation), {words[::2] for _, words in run.trace if words[1:2] == ("fails with",)}


@pytest.mark.parametrize("first", range(0, _SEEDS, _BATCH))
def test_no_invariant_breaks_in_the_seeds_from(first):
    found = {seed: each for seed in range(first, first + _BATCH) if (each := played(seed)[0])}
    assert not found, "see what happened with: python -m tests.simulation --shrink --seed N"


def test_in_those_seeds_each_write_fails_with_each_code():
    met = set().union(*(played(seed)[1] for seed in range(_SEEDS)))
    assert met == set(itertools.product(WRITES, CODES))


def stories_told():
    runs = [Run(story_of(seed)) for seed in range(15)]
    for run in runs:
        run.play()
    return "\n".join(run.told() for run in runs)


def test_a_seed_replays_exactly_whatever_the_hash_seed():
    command = [sys.executable, "-c", "from tests.simulation.test_seeds import *; print(end=stories_told())"]
    told = stories_told()
    assert "evict" in told
    for hash_seed in ("1", "2"):
        env = os.environ | {"PYTHONHASHSEED": hash_seed}
        assert subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, check=True).stdout == told


@pytest.mark.parametrize("least", [0, 1])
def test_the_simulated_aws_keeps_the_rules_of_a_provider(least):
    run = Run(Story([cpu(min_size=least)], []))
    run.cloud.start("cpu", least)
    run.referee.starting = run.referee.landing = lambda *_: None
    provider = Aws(run.cloud, run.managed, run.wire, lambda: None, run.wall, None)
    check_provider(provider, "cpu", wait=lambda: run.clock.advance(run.clock.now + 1))
