"""The scratch pad of one step."""

from dataclasses import dataclass, field
from typing import Any, Literal

from msgspec.structs import replace

from trimtab.model.commands import Command
from trimtab.model.memory import Memory
from trimtab.model.notices import Notice
from trimtab.model.policy import Policy


@dataclass(slots=True)
class Turn:
    now: float
    policy: Policy
    memory: Memory
    commands: list[Command] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)

    def remember(self, **fields: Any) -> None:
        self.memory = replace(self.memory, **fields)

    def stamp(self, event: Literal["last_added", "last_removed", "last_failed"], group: str) -> None:
        self.remember(**{event: {**getattr(self.memory, event), group: self.now}})
