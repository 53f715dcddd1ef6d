"""What a flag and a command are. `tables.py` declares them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from trimtab.cli.flags.values import Type
from trimtab.model.policy import Policy

Options = Mapping[str, Any]
"""A parsed command line: each flag's value under its `field`, and three more keys. `operands` are the words that are
not flags, `given` the fields that were set rather than left at their defaults, and `ignored` the flags without effect.
"""


@dataclass(frozen=True)
class Flag:
    """One that shares its name with a field of `Policy` sets that field, and takes its default from there."""

    name: str
    type: Type
    help: str
    default: Any = None
    short: str = ""
    own: bool = False
    """Cluster Autoscaler lacks it, so it can also come from a TRIMTAB_* variable."""
    ignored: bool = False
    """Accepted only because Cluster Autoscaler has it."""

    @property
    def field(self) -> str:
        return self.name.replace("-", "_")

    @property
    def variable(self) -> str:
        return f"TRIMTAB_{self.field.upper()}"


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    sections: Mapping[str, tuple[Flag, ...]]
    operands: str = ""
    also_takes: tuple[Flag, ...] = ()
    """Accepted without effect, so that one list of flags serves for every command."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """By flag name, where they differ from the flag's own."""

    @property
    def listed(self) -> list[Flag]:
        """Those that its help shows."""
        return [flag for section in self.sections.values() for flag in section]

    @property
    def flags(self) -> list[Flag]:
        return [*self.listed, *self.also_takes]

    def default(self, flag: Flag) -> Any:
        if flag.name in self.defaults:
            return self.defaults[flag.name]
        return getattr(Policy(), flag.field) if flag.default is None else flag.default


def policy_from(options: Options, base: Policy | None = None) -> Policy:
    """On top of a controller's policy, only the flags that were given count."""
    names = options if base is None else options["given"]
    return replace(base or Policy(), **{name: options[name] for name in names if name in Policy.__struct_fields__})
