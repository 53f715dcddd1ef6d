"""What the README shows is what the commands print."""

import re
import shlex

import pytest

from tests.builders import ROOT
from trimtab.cli.flags.parse import parse
from trimtab.cli.flags.tables import COMMANDS
from trimtab.cloud.aws.discovery import parse_discovery

README = (ROOT / "README.md").read_text()
SESSIONS = re.findall(r"```console\n\$ trimtab (.*?)\n(.*?)```", README, re.DOTALL)


@pytest.mark.parametrize("command", dict(SESSIONS))
def test_shown_output(trimtab, monkeypatch, command):
    monkeypatch.chdir(ROOT)
    result = trimtab(*shlex.split(command))
    parts = map(re.escape, dict(SESSIONS)[command].split("...\n"))
    assert re.fullmatch(".*".join(parts), result.out, re.DOTALL), result.out
    assert result.code == 0


def test_the_command_that_needs_a_cluster_has_flags_that_run_takes():
    (line,) = re.findall(r"trimtab run (.*?)```", README, re.DOTALL)
    options = parse(COMMANDS["run"], shlex.split(line.replace("\\\n", "")))
    assert parse_discovery(options["node_group_auto_discovery"], options["nodes"])


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda path: path.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], target
