"""Help text and the reference page, made from the flag tables."""

import textwrap

from trimtab.cli.flags import COMMANDS, Command, Flag


def overview() -> str:
    commands = [f"  {command.name:<9}{command.summary}" for command in COMMANDS.values()]
    return "\n".join(
        [
            "trimtab adds and removes Kubernetes nodes, for any vendor's accelerators, at the lowest cost.",
            "",
            "Usage: trimtab COMMAND [FLAGS]",
            "",
            *commands,
            "",
            "`trimtab COMMAND --help` lists a command's flags.",
        ]
    )


def _spelling(flag: Flag) -> str:
    names = [f"-{flag.short}"] * bool(flag.short) + [f"--{flag.name}"] * (flag.name != flag.short)
    return ", ".join(names) + (f"={flag.type.name}" if flag.type.name else "")


def _meaning(flag: Flag) -> str:
    return flag.help + " Repeats." * flag.type.repeats + f" Also ${flag.variable}." * flag.own


def command_help(command: Command) -> str:
    usage = f"Usage: trimtab {command.name} {'[FLAGS] ' * bool(command.flags)}{command.operands}"
    lines = [command.summary, "", usage.rstrip()]
    for title, flags in command.sections.items():
        lines += ["", f"{title}:"]
        for flag in flags:
            default = flag.type.show(flag.initial)
            lines.append(f"  {_spelling(flag)}" + (f"  (default {default})" if default else ""))
            lines += textwrap.wrap(_meaning(flag), 100, initial_indent=" " * 6, subsequent_indent=" " * 6)
    return "\n".join(lines)


def reference() -> str:
    """docs/flags.md."""
    lines = [
        "# Flags",
        "",
        "Written by `make docs` from `src/trimtab/cli/flags.py`.",
        "",
        "Flags use Go's spelling: `--name=value` or `--name value`, `--name=false` to turn a switch off, and",
        "durations like `1h30m`. `plan` also accepts the process flags of `run`, so one list serves for both.",
    ]
    sections = {title: flags for command in COMMANDS.values() for title, flags in command.sections.items()}
    for title, flags in sections.items():
        users = ", ".join(f"`{command.name}`" for command in COMMANDS.values() if title in command.sections)
        lines += ["", f"## {title} ({users})", "", "| Flag | Default | Meaning |", "|---|---|---|"]
        for flag in flags:
            default = flag.type.show(flag.initial)
            spelling = _spelling(flag).replace("|", r"\|")
            lines.append(f"| `{spelling}` | {default and f'`{default}`'} | {_meaning(flag)} |")
    return "\n".join(lines)
