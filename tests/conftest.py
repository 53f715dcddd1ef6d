"""What holds for every test: no way to a real cloud or cluster, the same examples on each run, and a plain terminal."""

import pytest
from hypothesis import settings

from tests.rig.environment import isolate

isolate()

settings.register_profile("trimtab", derandomize=True, deadline=None, database=None)
settings.load_profile("trimtab")


@pytest.fixture(autouse=True)
def _plain_terminal(monkeypatch):
    for name in ("COLUMNS", "FORCE_COLOR", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
