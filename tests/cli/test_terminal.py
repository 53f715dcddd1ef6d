"""Colour, width, completion, and running under kubectl."""

import os
import pty
import shlex
import subprocess
import sys
import tomllib

import pytest

from tests.builders import ROOT
from tests.cli.manifests import SAMPLES
from tests.rig import tools
from tests.rig.environment import isolated
from trimtab.cli.commands import demo
from trimtab.cli.commands.completion import complete
from trimtab.cli.flags.tables import COMMANDS
from trimtab.report.terminal import Terminal
from trimtab.report.words import folded

EXAMPLE = "plan", "-f", ROOT / "examples"


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, Terminal(80, colour=True)),
        ({"NO_COLOR": "1", "FORCE_COLOR": "1"}, Terminal(80)),
        ({"NO_COLOR": ""}, Terminal(80, colour=True)),
        ({"TERM": "dumb", "COLUMNS": "120"}, Terminal(120)),
    ],
)
def test_on_a_terminal(monkeypatch, variables, expected):
    for name, value in ({"TERM": "xterm"} | variables).items():
        monkeypatch.setenv(name, value)
    ours, theirs = pty.openpty()
    with os.fdopen(ours), os.fdopen(theirs, "w") as stream:
        assert Terminal.of(stream) == expected


def test_a_pipe_has_colour_only_on_request(trimtab, monkeypatch):
    assert "\x1b" not in trimtab(*EXAMPLE).out
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b[32m+ 1 x cpu" in trimtab(*EXAMPLE).out
    assert "\x1b" not in trimtab(*EXAMPLE, "-ojson").out


def test_the_demo_heeds_the_same_variables(trimtab, monkeypatch):
    monkeypatch.setattr(demo, "_PAUSE", 0)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    assert "\x1b[32mbuy" in trimtab("demo").out
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in trimtab("demo").out


@pytest.mark.parametrize("arguments", [("plan", "-f", SAMPLES), ("catalog", "--accelerated"), ("help",), ("run", "-h")])
def test_at_80_columns_nothing_is_lost(trimtab, monkeypatch, arguments):
    piped = trimtab(*arguments).out
    monkeypatch.setenv("COLUMNS", "80")
    narrow = trimtab(*arguments).out
    assert max(map(len, narrow.splitlines())) <= 80
    assert narrow.split() == piped.split()


@pytest.mark.parametrize(
    ("names", "text"),
    [
        ("web-10 web-8 web-9", "web-8..10"),
        ("web-0 web-2 web-7", "web-0 (+2 alike)"),
        ("web-5d9c-x7k2p web-5d9c-b2b2b web-5d9c-zzzzz db-0", "web-5d9c-x7k2p (+2 alike), db-0"),
        ("ml-train ml-serve ml-embed", "ml-train, ml-serve, ml-embed"),
        ("a b c d e-1 e-2", "a, b, c and 3 more"),
    ],
)
def test_replicas_are_folded(names, text):
    assert folded(names.split()) == text


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("pl", "plan :4"),
        ("plan --fail", "--fail-on-unplaced :4"),
        ("plan -o ", "text json :4"),
        ("plan --expander=least", "least-waste least-nodes :4"),
        ("plan --live=", "true false :4"),
        ("plan --live -f ", ":0"),
        ("plan --max-nodes-total ", ":4"),
        ("forget --namespace x ", "backoff template :4"),
        ("forget backoff ", ":4"),
        ("completion z", "zsh :4"),
        ("nonsense --", ":4"),
    ],
)
def test_what_is_offered(line, offered):
    assert [each.partition("\t")[0] for each in complete(line.split(" ")).splitlines()] == offered.split()


@pytest.mark.parametrize("command", COMMANDS.values(), ids=list(COMMANDS))
def test_every_flag_in_the_help_is_offered(command):
    offered = {each.partition("\t")[0] for each in complete([command.name, "-"]).splitlines()}
    assert offered == {f"--{flag.name}" for flag in command.listed} | {"--help", ":4"}


@pytest.fixture
def installed(tmp_path):
    """An environment with the project's scripts on its path, as pip writes them."""
    for name, target in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"].items():
        module, function = target.split(":")
        code = f"import sys, {module}; sys.exit({module}.{function}())"
        (tmp_path / name).write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-c", code])} "$@"')
        (tmp_path / name).chmod(0o755)
    return isolated(PATH=f"{tmp_path}{os.pathsep}{os.environ['PATH']}", HOME=tmp_path, INPUTRC=os.devnull)


def test_tab_in_bash(installed):
    keys = 'eval "$(trimtab completion bash)"\ntrimtab pla\t--output=j\t-f exam\tgr\t\x01echo typed: \nexit\n'
    ours, theirs = pty.openpty()
    with os.fdopen(ours, "wb", buffering=0) as keyboard, os.fdopen(theirs) as terminal:
        keyboard.write(keys.encode())
        done = subprocess.run(
            ["bash", "--norc", "-i"],
            stdin=terminal,
            capture_output=True,
            cwd=ROOT,
            env=installed | {"TERM": "xterm"},
            start_new_session=True,
            timeout=60,
            check=True,
        )
    assert b"typed: trimtab plan --output=json -f examples/groups.yaml\n" in done.stdout


def test_as_a_plugin_of_kubectl(installed):
    def kubectl(*arguments):
        command = [tools.binary("kubectl"), *arguments]
        return subprocess.run(command, env=installed, capture_output=True, text=True, timeout=60, check=False)

    gate = kubectl("trimtab", *EXAMPLE, "--fail-on-unplaced")
    assert (gate.returncode, gate.stdout.splitlines()[0]) == (3, "Add:")
    assert "Usage: kubectl trimtab plan" in kubectl("trimtab", "plan", "--help").stdout
    assert "the command comes before the flags" in kubectl("trimtab", "--namespace=x").stderr
    assert kubectl("__complete", "trimtab", "plan", "-o", "j").stdout == "json\n:4\n"
