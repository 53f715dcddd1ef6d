"""Help text and the reference page, made from the flag tables."""

import sys
from dataclasses import replace

from trimtab.cli.flags.flag import Command, Flag
from trimtab.cli.flags.ignored import IGNORED
from trimtab.cli.flags.tables import AS_CLUSTER_AUTOSCALER, COMMANDS
from trimtab.report.terminal import Terminal


def _terminal() -> Terminal:
    """Help goes to a pager more often than to `grep`, so it is wrapped in a pipe too."""
    terminal = Terminal.of(sys.stdout)
    return replace(terminal, width=min(terminal.width or 80, 100))


def overview(program: str) -> str:
    terminal = _terminal()
    lines = [
        *terminal.wrap("trimtab adds and removes Kubernetes nodes, for any vendor's accelerators, at the lowest cost."),
        "",
        f"Usage: {program} COMMAND [FLAGS]",
        "",
        *terminal.table(([command.name, command.summary] for command in COMMANDS.values()), "  ", {0: "bold"}),
        "",
        f"`{program} COMMAND --help` lists a command's flags.",
        f"`{program} --version` prints the version.",
    ]
    if program == "trimtab":
        lines += terminal.wrap("Flags with no command start the controller with Cluster Autoscaler's defaults.")
    return "\n".join(lines)


def _spelling(flag: Flag) -> str:
    names = [f"-{flag.short}"] if flag.short else []
    if flag.name != flag.short:
        names.append(f"--{flag.name}")
    return ", ".join(names) + (f"={flag.type.name}" if flag.type.name else "")


def _meaning(flag: Flag) -> str:
    sentences = [flag.help]
    if flag.type.repeats:
        sentences.append("Repeats.")
    if flag.own:
        sentences.append(f"Also ${flag.variable}.")
    return " ".join(sentences)


def command_help(command: Command, program: str) -> str:
    terminal = _terminal()
    usage = f"Usage: {program} {command.name} {'[FLAGS] ' if command.flags else ''}{command.operands}"
    lines = [*terminal.wrap(command.summary), "", usage.rstrip()]
    for title, flags in command.sections.items():
        lines += ["", terminal.paint(f"{title}:", "bold")]
        for flag in flags:
            default = flag.type.show(command.default(flag))
            lines += terminal.wrap(_spelling(flag) + (f"  (default {default})" if default else ""), "  ", " " * 4)
            lines += terminal.wrap(_meaning(flag), " " * 6)
    return "\n".join(lines)


def reference() -> str:
    """docs/reference/flags.md."""
    lines = [
        "# Flags",
        "",
        "Written by `make docs` from `src/trimtab/cli/flags/tables.py`.",
        "",
        "Flags use Go's spelling: `--name=value` or `--name value`, `--name=false` to turn a switch off, and",
        "durations like `1h30m`. A command that reaches the cluster accepts every flag of `run`, so one list serves",
        "for all.",
    ]
    sections = {title: flags for command in COMMANDS.values() for title, flags in command.sections.items()}
    for title, flags in sections.items():
        users = [command for command in COMMANDS.values() if title in command.sections]
        names = ", ".join(f"`{command.name}`" for command in users)
        lines += ["", f"## {title} ({names})", "", "| Flag | Default | Meaning |", "|---|---|---|"]
        for flag in flags:
            spelling = _spelling(flag).replace("|", r"\|")
            lines.append(f"| `{spelling}` | {_defaults(flag, users)} | {_meaning(flag)} |")
    lines += ["", "## Accepted and ignored", "", "`run` names those that it was given, once, in its log.", ""]
    lines += ["| About | Flags |", "|---|---|"]
    lines += [f"| {why} | {', '.join(f'`--{flag.name}`' for flag in flags)} |" for why, flags in IGNORED.items()]
    return "\n".join(lines)


def _defaults(flag: Flag, users: list[Command]) -> str:
    ways = {f"in `{each.name}`": each for each in users} | {"as `cluster-autoscaler`": AS_CLUSTER_AUTOSCALER}
    usual = flag.type.show(users[0].default(flag))
    others = [
        f"`{flag.type.show(each.default(flag))}` {way}" for way, each in ways.items() if flag.name in each.defaults
    ]
    return "; ".join([f"`{usual}`" if usual else "", *others])
