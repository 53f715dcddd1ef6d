"""What the README shows is what the commands print."""

import re

import pytest

from tests.builders import ROOT

SESSIONS = re.findall(r"```console\n\$ trimtab (.*?)\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)


@pytest.mark.parametrize("command", ["demo", "plan -f examples"])
def test_shown_output(trimtab, monkeypatch, command):
    monkeypatch.chdir(ROOT)
    result = trimtab(*command.split())
    parts = map(re.escape, dict(SESSIONS)[command].split("...\n"))
    assert re.fullmatch(".*".join(parts), result.out, re.DOTALL), result.out
    assert result.code == 0
