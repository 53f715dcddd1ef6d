"""The variants of `simulate`: the flags as given, and again with each --compare laid over them."""

import dataclasses
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from trimtab.cli.flags.flag import Command, Options
from trimtab.cli.flags.parse import parse
from trimtab.cli.flags.tables import COMMANDS
from trimtab.model.errors import BadInput

_FOR_ALL = ("compare", "output", "html")


@dataclass(frozen=True)
class Variant:
    name: str
    flags: str
    """As they were given to --compare."""
    options: Options


def variants_of(options: Options) -> list[Variant]:
    found = [Variant("baseline", "", options)]
    for text in options["compare"]:
        named = re.fullmatch(r"\s*([^-\s][^:]*?)\s*:(.*)", text, re.DOTALL)
        name, flags = (named[1], named[2].strip()) if named else (f"variant {len(found)}", text.strip())
        try:
            if not flags.startswith("-"):
                raise BadInput("it needs flags; write it like --compare='eager: --scale-down-unneeded-time=2m'")
            if any(each.name == name for each in found):
                raise BadInput(f"the name {name} is taken; choose another")
            found.append(Variant(name, flags, _overlaid(options, shlex.split(flags))))
        except (BadInput, ValueError) as error:
            raise BadInput(f"--compare={text!r}: {error}") from error
    return found


def _overlaid(base: Options, arguments: Sequence[str]) -> Options:
    """A flag that repeats replaces the baseline's values too. The environment has had its say in the baseline."""
    flags = tuple(dataclasses.replace(flag, own=False) for flag in COMMANDS["simulate"].flags)
    defaults = {flag.name: () if flag.type.repeats or flag.type.joins else base[flag.field] for flag in flags}
    own = parse(Command("simulate", "", {"": flags}, defaults=defaults), arguments)
    if shared := [name for name in _FOR_ALL if name in own["given"]]:
        raise BadInput(f"--{shared[0]} holds for all variants; give it outside --compare")
    return {**base, **{name: own[name] for name in own["given"]}, "given": base["given"] + own["given"]}
