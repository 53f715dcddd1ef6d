"""What the README and the manual show is what the commands print, and all that they point to is there."""

import re
import shlex

import pytest

from tests.builders import ROOT
from trimtab.cli.flags.parse import parse
from trimtab.cli.flags.tables import COMMANDS
from trimtab.cloud.aws.discovery import parse_discovery

README, FIRST_LOOK, REFERENCE = ROOT / "README.md", ROOT / "docs/first-look.md", ROOT / "docs/reference/README.md"
PAGES = [README, *sorted(ROOT.glob("docs/**/*.md"))]


def unwrapped(page):
    return page.read_text().replace("\\\n", "")


def links(page):
    """Each relative link, as the file and the anchor that it leads to."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    return [((page.parent / target).resolve() if target else page, anchor) for target, anchor in found]


def anchors(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    return [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in re.findall(r"^#+ (.*)", prose, re.M)]


SESSIONS = re.findall(r"```console\n\$ trimtab (.*?)\n(.*?)```", unwrapped(README) + unwrapped(FIRST_LOOK), re.DOTALL)


@pytest.mark.parametrize(("command", "shown"), SESSIONS, ids=[command.split()[0] for command, _ in SESSIONS])
def test_shown_output(trimtab, monkeypatch, tmp_path, command, shown):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    result = trimtab(*shlex.split(command))
    assert re.fullmatch(".*".join(map(re.escape, shown.split("...\n"))), result.out, re.DOTALL), result.out
    assert result.code == 0
    assert result.err.startswith("Replaying baseline (1 of 2)") == command.startswith("simulate")


def test_the_command_that_needs_a_cluster_has_flags_that_run_takes():
    (line,) = re.findall(r"trimtab run (.*?)```", unwrapped(README), re.DOTALL)
    options = parse(COMMANDS["run"], shlex.split(line))
    assert parse_discovery(options["node_group_auto_discovery"], options["nodes"])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), target


def test_the_two_tables_of_contents_lead_to_every_page():
    assert set(PAGES) - {target for index in (README, REFERENCE) for target, _ in links(index)} == {README}


def test_every_page_that_the_source_names_is_there():
    source = "".join(each.read_text() for each in ROOT.glob("src/**/*") if each.suffix in (".py", ".yaml"))
    named = set(re.findall(r"docs/[\w/.-]+\.(?:md|json)", source))
    assert named and [each for each in named if not (ROOT / each).exists()] == []


def test_the_reference_declares_every_command():
    assert [name for name in COMMANDS if f"`{name}`" not in REFERENCE.read_text()] == []
