"""What operators tell a running controller, through ConfigMaps."""

from typing import Literal

from msgspec import Struct

Direction = Literal["up", "down"]


class Pause(Struct, frozen=True):
    direction: Direction
    group: str = ""
    """Empty for all."""
    until: float | None = None
    reason: str = ""


class Reset(Struct, frozen=True):
    """A request to forget something, carried out once."""

    id: str
    what: Literal["backoff", "template"]
    group: str = ""


class Controls(Struct, frozen=True):
    key: str = ""
    pauses: tuple[Pause, ...] = ()
    resets: tuple[Reset, ...] = ()

    def in_force(self, now: float) -> list[Pause]:
        return [pause for pause in self.pauses if pause.until is None or now < pause.until]


Tiers = tuple[tuple[int, tuple[str, ...]], ...]
"""Priorities, the highest first, each with its patterns of group names."""


class Priorities(Struct, frozen=True):
    """The priority expander's ConfigMap."""

    key: str
    tiers: Tiers = ()
    fault: str = ""
    uid: str = ""
