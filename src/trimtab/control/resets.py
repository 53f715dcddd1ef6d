"""Carrying out `trimtab forget`. Requests stay in the ConfigMap, so memory holds which have been seen to."""

from collections.abc import Sequence

from trimtab.control.turn import Turn
from trimtab.model.controls import Controls, Reset
from trimtab.model.group import NodeGroup
from trimtab.model.notices import Forgot


def carry_out(controls: Controls, groups: Sequence[NodeGroup], turn: Turn) -> None:
    for reset in controls.resets:
        if reset.id not in turn.memory.resets_done:
            _forget(reset, [group for group in groups if reset.group in ("", group.name)], turn)
            turn.notices.append(Forgot(reset))
    turn.remember(resets_done=tuple(reset.id for reset in controls.resets))


def _forget(reset: Reset, groups: Sequence[NodeGroup], turn: Turn) -> None:
    memory, names = turn.memory, {group.name for group in groups}
    if reset.what == "template":
        turn.remember(
            lessons={key: each for key, each in memory.lessons.items() if reset.group not in ("", key[0])},
            misfits={key: each for key, each in memory.misfits.items() if key[0] not in names},
        )
        return
    wanted = {(machine.name, zone) for group in groups for machine in group.machines for zone in group.zones}
    turn.remember(
        backoffs={name: each for name, each in memory.backoffs.items() if name not in names},
        refused_removals={name: each for name, each in memory.refused_removals.items() if name not in names},
        shortages={each: until for each, until in memory.shortages.items() if (each.machine, each.zone) not in wanted},
        # These two go by node. A group that is still at fault soon earns them again.
        failed_drains={},
        stillborn=frozenset(),
    )
