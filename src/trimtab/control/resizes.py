"""Changes to a group's size, each held in memory until a listing shows it.

No decision is made meanwhile: one made on the old size would buy the same nodes again.
"""

from msgspec.structs import replace

from trimtab.control.turn import Turn
from trimtab.model.commands import Resize
from trimtab.model.errors import Refused, TrimtabError, Unreachable
from trimtab.model.group import Listing, NodeGroup
from trimtab.model.memory import CLOUD_ERROR, Resizing, back_off
from trimtab.model.notices import Resized

READ_LAG = 60
"""How long the cloud's reads may trail its writes."""
_PATIENCE = 180
"""How long a group's resizes may keep failing for passing causes, before other groups are tried."""


def start(turn: Turn, group: NodeGroup, change: int) -> None:
    memory, size = turn.memory, group.size + change
    turn.remember(resizes={**memory.resizes, group.name: Resizing(group.size, size)})
    given_up = turn.now >= memory.unfilled_since.get(group.name, turn.now) + turn.policy.max_node_provision_time
    if change > 0 and given_up:  # The new nodes get their own time to launch.
        turn.remember(unfilled_since={k: at for k, at in memory.unfilled_since.items() if k != group.name})
    turn.commands.append(Resize(group.name, group.size, size))


def answered(turn: Turn, command: Resize, error: TrimtabError | None) -> None:
    resizes = dict(turn.memory.resizes)
    resizing = resizes.pop(command.group)
    # With no clear answer the write may have gone through, so it is not sent again: listings will tell.
    if error is None or isinstance(error, Unreachable):
        resizes[command.group] = replace(resizing, answered_at=turn.now)
        if command.size > command.expected:
            turn.remember(last_added=turn.now)
    put_off = dict(turn.memory.put_off_since)
    since = put_off.pop(command.group, turn.now)
    patience_left = not isinstance(error, Refused) and turn.now < since + _PATIENCE
    turn.remember(resizes=resizes, put_off_since=put_off | ({command.group: since} if error and patience_left else {}))
    if error is None:
        turn.notices.append(Resized(command.group, command.expected, command.size))
    elif not patience_left:
        backoffs = turn.memory.backoffs
        backoff = back_off(backoffs.get(command.group), str(error), CLOUD_ERROR, turn.policy, turn.now)
        turn.remember(backoffs={**backoffs, command.group: backoff})


def listed(turn: Turn, listing: Listing) -> None:
    sizes = {group.name: group.size for group in listing.groups}

    def settled(name: str, resizing: Resizing) -> bool:
        if resizing.answered_at is None:
            return False
        seen = sizes.get(name, resizing.size)
        shown = seen >= resizing.size if resizing.size > resizing.before else seen <= resizing.size
        return shown or turn.now >= resizing.answered_at + READ_LAG

    turn.remember(resizes={name: each for name, each in turn.memory.resizes.items() if not settled(name, each)})
