"""What the custom resources that trimtab serves have in common: a status that it writes, and pod templates."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from trimtab.model.pod import Pod


class PodTemplate(Struct, frozen=True):
    key: str
    pod: Pod
    generation: int = 0


class Condition(Struct, frozen=True):
    type: str
    holds: bool
    reason: str
    message: str = ""

    # These are filled in when it is written.
    since: float = 0
    generation: int = 0


class Status(Struct, frozen=True):
    conditions: Sequence[Condition] = ()
    fields: Mapping[str, Any] = {}
    """The rest of it, as JSON. In an update, None removes a field."""

    def condition(self, name: str) -> Condition | None:
        return next((each for each in self.conditions if each.type == name), None)

    def updated(self, new: "Status", generation: int, at: float) -> "Status":
        """Whatever `new` does not mention stays, since others write here too."""
        conditions = {each.type: each for each in self.conditions}
        for each in new.conditions:
            old = conditions.get(each.type)
            since = old.since if old and old.holds == each.holds else at
            conditions[each.type] = replace(each, since=since, generation=generation)
        fields = {name: value for name, value in {**self.fields, **new.fields}.items() if value is not None}
        return Status(tuple(conditions.values()), fields)


class Custom(Struct, frozen=True, kw_only=True):
    key: str
    uid: str = ""
    generation: int = 0
    status: Status = Status()
    fault: str = ""
    """Why its spec cannot be used."""


class StatusUpdate(Struct, frozen=True):
    of: Custom
    """As the plan saw it. Nothing is written if its spec has changed since."""
    status: Status

    def result(self, at: float) -> Status:
        return self.of.status.updated(self.status, self.of.generation, at)
