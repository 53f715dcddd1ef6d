"""The removals under way, and the steps that take one into a new phase."""

from msgspec.structs import replace

from trimtab.control.turn import Turn
from trimtab.model.commands import ReadNode, ReleaseNode, Terminate
from trimtab.model.memory import Phase, Removal
from trimtab.model.notices import RemovalCancelled
from trimtab.state.store import Store

RETRY = 10


class Ledger:
    def __init__(self, turn: Turn, store: Store) -> None:
        self.turn, self.store = turn, store

    def all(self) -> list[Removal]:
        return list(self.turn.memory.removals.values())

    def is_due(self, removal: Removal) -> bool:
        return removal.due is not None and self.turn.now >= removal.due

    def read(self, removal: Removal, phase: Phase) -> None:
        self.enter(removal, phase)
        self.turn.commands.append(ReadNode(removal.node))

    def terminate(self, removal: Removal) -> None:
        forced = removal.grounds == "unregistered" and self.turn.policy.force_delete_unregistered_nodes
        replaced = removal.grounds in ("interrupted", "at-risk", "broken")
        self.enter(removal, Phase.TERMINATING)
        self.turn.commands.append(Terminate(removal.group, removal.instance, force=forced or replaced))

    def cancel(self, removal: Removal, cause: str, *, failed: bool = True) -> None:
        turn = self.turn
        turn.notices.append(RemovalCancelled(removal, cause, failed))
        if failed and removal.node:
            turn.stamp("last_failed", removal.group)
        if removal.accepted:
            drains = {name: at for name, at in turn.memory.failed_drains.items() if self.store.host(name)}
            turn.remember(failed_drains=drains | {removal.node: turn.now})
        if removal.node:
            self.release(removal)
        else:
            self.forget(removal)

    def release(self, removal: Removal) -> None:
        self.enter(removal, Phase.RELEASING)
        self.turn.commands.append(ReleaseNode(removal.node, removal.node_uid))

    def enter(self, removal: Removal, phase: Phase, wait: float | None = None) -> Removal:
        now = self.turn.now
        return self.save(replace(removal, phase=phase, since=now, due=None if wait is None else now + wait))

    def save(self, removal: Removal) -> Removal:
        self.turn.remember(removals={**self.turn.memory.removals, removal.instance: removal})
        return removal

    def forget(self, removal: Removal) -> None:
        self.turn.remember(removals={each.instance: each for each in self.all() if each.instance != removal.instance})
