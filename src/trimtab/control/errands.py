"""Commands that need no state machine: reads, soft taints, steering and status writes. Only whether one is under way
matters, so that it is not asked for twice."""

from trimtab.control.turn import Turn
from trimtab.model.commands import Command, SaveStatus


class Errands:
    def __init__(self) -> None:
        self._awaited: list[Command] = []

    def ask(self, turn: Turn, command: Command | None) -> None:
        unwanted = isinstance(command, SaveStatus) and (turn.policy.dry_run or not turn.policy.write_status_configmap)
        if command and not unwanted:
            self._awaited.append(command)
            turn.commands.append(command)

    def awaits(self, kind: type[Command]) -> bool:
        return any(isinstance(each, kind) for each in self._awaited)

    def answered(self, command: Command) -> None:
        self._awaited = [each for each in self._awaited if each is not command]
