"""Arguments in Go's spelling, which is how existing Deployments have them: `--x=false`, `-v=4`, and a bare
`--x` that never takes the next word. Python's parsers read each of those differently."""

import difflib
import os
from collections.abc import Iterable, Sequence
from typing import Any

from trimtab.cli.flags import Command, Flag, Options
from trimtab.cli.values import BOOLEAN
from trimtab.model.errors import BadInput


def suggestion(word: str, known: Iterable[str], prefix: str = "") -> str:
    close = difflib.get_close_matches(word, list(known), n=1, cutoff=0.75)
    return f"did you mean {prefix}{close[0]}? Otherwise " if close else ""


def parse(command: Command, arguments: Sequence[str]) -> Options:
    flags = {flag.name: flag for flag in command.flags} | {flag.short: flag for flag in command.flags if flag.short}
    options: dict[str, Any] = {flag.field: flag.initial for flag in command.flags} | {"operands": ()}
    for flag in command.flags:
        if flag.own and os.environ.get(flag.variable):
            options[flag.field] = _value(flag, flag.variable, os.environ[flag.variable])
    words = iter(arguments)
    for word in words:
        if not word.startswith("-") or word == "-":
            if not command.operands:
                raise BadInput(
                    f"unexpected argument {word!r}; write a flag's value as --flag=value, and a file as -f FILE"
                )
            options["operands"] += (word,)
            continue
        flag, text = _find(word, flags, command)
        if text is None:
            text = "true" if flag.type is BOOLEAN else next(words, None)
        if text is None:
            raise BadInput(f"--{flag.name} needs a value; write --{flag.name}={flag.type.name}")
        value = _value(flag, f"--{flag.name}", text)
        options[flag.field] = (*options[flag.field], value) if flag.type.repeats else value
    return options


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
