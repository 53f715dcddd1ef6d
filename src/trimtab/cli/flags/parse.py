"""Arguments in Go's spelling, which is how existing Deployments have them: `--x=false`, `-v=4`, and a bare
`--x` that never takes the next word. Python's parsers read each of those differently."""

import difflib
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from trimtab.cli.flags.flag import Command, Flag, Options, policy_from
from trimtab.model.errors import BadInput
from trimtab.model.policy import Policy


def suggestion(word: str, known: Iterable[str], prefix: str = "") -> str:
    """To go before an error's fix. Empty if nothing known is close."""
    close = difflib.get_close_matches(word, list(known), n=1, cutoff=0.75)
    return f"did you mean {prefix}{close[0]}? Otherwise " if close else ""


def parse(command: Command, arguments: Sequence[str]) -> Options:
    options: dict[str, Any] = {flag.field: command.default(flag) for flag in command.flags}
    options |= {"operands": (), "ignored": (), "given": ()}
    for flag in command.flags:
        if flag.own and os.environ.get(flag.variable):
            options[flag.field] = _value(flag, flag.variable, os.environ[flag.variable])
            options["given"] += (flag.field,)
    for named, text in _split(command, arguments):
        if named:
            _set(options, named, _value(named, f"--{named.name}", text))
        elif command.operands:
            options["operands"] += (text,)
        else:
            raise BadInput(f"unexpected argument {text!r}; write a flag's value as --flag=value, and a file as -f FILE")
    if "expander" in options:  # The other commands have no policy.
        _check_conflicts(policy_from(options))
    return options


def _split(command: Command, arguments: Sequence[str]) -> Iterator[tuple[Flag | None, str]]:
    """Each flag with the text of its value, and each operand with None."""
    flags = {flag.name: flag for flag in command.flags} | {flag.short: flag for flag in command.flags if flag.short}
    words = iter(arguments)
    for word in words:
        if not word.startswith("-") or word == "-":
            yield None, word
            continue
        flag, text = _find(word, flags, command)
        if text is None:
            text = next(words, None) if flag.type.name else "true"
        if text is None:
            raise BadInput(f"--{flag.name} needs a value; write --{flag.name}={flag.type.name}")
        yield flag, text


def _set(options: dict[str, Any], flag: Flag, value: Any) -> None:
    options["given"] += (flag.field,)
    if flag.ignored:
        options["ignored"] += (f"--{flag.name}",)
    elif flag.type.repeats:
        options[flag.field] += (value,)
    elif flag.type.joins:
        options[flag.field] += value
    else:
        options[flag.field] = value


def _check_conflicts(policy: Policy) -> None:
    if policy.balancing_label and policy.balancing_ignore_label:
        raise BadInput("--balancing-label and --balancing-ignore-label exclude each other; keep one")
    if policy.drain_priority_config and policy.max_graceful_termination_sec != Policy().max_graceful_termination_sec:
        raise BadInput("--drain-priority-config has grace periods of its own; drop --max-graceful-termination-sec")
    barred = [name for name in policy.bypassed_scheduler_names if name not in policy.allowed_scheduler_names]
    if barred and policy.allowed_scheduler_names:
        raise BadInput(f"--bypassed-scheduler-names has {barred[0]}; add it to --allowed-scheduler-names")


def _find(word: str, flags: dict[str, Flag], command: Command) -> tuple[Flag, str | None]:
    name, equals, text = word.removeprefix("-").removeprefix("-").partition("=")
    if flag := flags.get(name.replace("_", "-")):
        return flag, text if equals else None
    hint = suggestion(name, flags, "--")
    if word[1] in flags and not (equals or hint):  # As in -ojson.
        return flags[word[1]], word[2:]
    raise BadInput(f"unknown flag {word.partition('=')[0]}; {hint}see `trimtab {command.name} --help`")


def _value(flag: Flag, source: str, text: str) -> Any:
    try:
        return flag.type.parse(text)
    except BadInput as error:
        raise BadInput(f"{source}={text}: {error}") from error
