"""Changes to a group's size, each held in memory until a listing shows it.

A decision made on the old size would buy the same nodes again. So decisions wait for a resize, and if it is slow they
go on as if it had succeeded, and leave its group alone.
"""

from msgspec.structs import replace

from trimtab.control.turn import Turn
from trimtab.model.commands import Resize
from trimtab.model.controls import Pause
from trimtab.model.errors import Refused, TrimtabError, Unreachable
from trimtab.model.group import Listing, NodeGroup
from trimtab.model.memory import CLOUD_ERROR, Phase, PutOff, Resizing, back_off
from trimtab.model.notices import Resized

READ_LAG = 60
"""How long the cloud's reads may trail its writes."""
_SLOW = 10
"""How long one group's resize may hold up the others."""
_PATIENCE = 180
"""How long a group's resizes may keep failing for passing causes, before other groups are tried."""


def queue(turn: Turn, group: NodeGroup, change: int) -> None:
    memory = turn.memory
    turn.remember(resizes={**memory.resizes, group.name: Resizing(group.size, group.size + change, turn.now)})
    patience = turn.policy.for_group(group).max_node_provision_time
    if change > 0 and turn.now >= memory.unfilled_since.get(group.name, turn.now) + patience:
        # The new nodes get their own time to launch.
        turn.remember(unfilled_since={k: at for k, at in memory.unfilled_since.items() if k != group.name})


def send(turn: Turn) -> None:
    """The next in the queue once the last has been answered or is slow, or all at once."""
    for name, each in turn.memory.resizes.items():
        busy = any(o.sent and o.answered_at is None and turn.now < o.slow_at for o in turn.memory.resizes.values())
        if not each.sent and (turn.policy.parallel_scale_up or not busy):
            turn.remember(resizes={**turn.memory.resizes, name: replace(each, sent=True, slow_at=turn.now + _SLOW)})
            turn.commands.append(Resize(name, each.before, each.size))


def hold_decisions(turn: Turn) -> bool:
    return any(turn.now < each.slow_at for each in turn.memory.resizes.values())


def assumed(turn: Turn, listing: Listing) -> Listing:
    """What to plan on: the nodes that slow resizes asked for are on their way, and their groups are held."""
    if not (slow := turn.memory.resizes):
        return listing

    def grown(group: NodeGroup) -> NodeGroup:
        if (asked := slow.get(group.name)) and asked.size > asked.before:
            return replace(group, size=max(group.size, asked.size + _ghosts(turn, group)), failure=None)
        return group

    held = {name: f"its resize to {each.size} has yet to be confirmed" for name, each in slow.items()}
    return Listing(tuple(map(grown, listing.groups)), listing.oddities, tuple((held | dict(listing.unread)).items()))


def _ghosts(turn: Turn, group: NodeGroup) -> int:
    """How many of its instances we have ended since it was read."""
    ended = {each.instance for each in turn.memory.removals.values() if each.phase is Phase.TERMINATED}
    return sum(each.id in ended and not each.leaving for each in group.instances)


def drop_paused(turn: Turn, pause: Pause) -> None:
    def is_paused(name: str, each: Resizing) -> bool:
        return not each.sent and pause.group in ("", name) and (each.size > each.before) == (pause.direction == "up")

    turn.remember(resizes={name: each for name, each in turn.memory.resizes.items() if not is_paused(name, each)})


def terminated(turn: Turn, group: str) -> None:
    """No listing will now show the size that was asked for."""
    if (each := turn.memory.resizes.get(group)) and each.answered_at is not None:
        turn.remember(resizes={**turn.memory.resizes, group: replace(each, before=each.before - 1, size=each.size - 1)})


def answered(turn: Turn, command: Resize, error: TrimtabError | None) -> None:
    budget = turn.policy.salvo_scale_up_budget
    resizes = {
        name: each for name, each in turn.memory.resizes.items() if each.sent or turn.now < each.planned_at + budget
    }
    resizing = resizes.pop(command.group)
    # With no clear answer the write may have gone through, so it is not sent again: listings will tell.
    if error is None or isinstance(error, Unreachable):
        resizes[command.group] = replace(resizing, answered_at=turn.now)
        if command.size > command.expected:
            turn.stamp("last_added", command.group)
    # One that is still wanted is planned again as soon as listings have told what became of the last.
    lately = resizing.planned_at - READ_LAG - 3 * turn.policy.scan_interval
    put_off = {name: run for name, run in turn.memory.put_off.items() if run.last >= lately}
    since = put_off.pop(command.group, PutOff(turn.now, turn.now)).first
    patience_left = not isinstance(error, Refused) and turn.now < since + _PATIENCE
    if error and patience_left:
        put_off[command.group] = PutOff(since, turn.now)
    turn.remember(resizes=resizes, put_off=put_off)
    if error is None:
        turn.notices.append(Resized(command.group, command.expected, command.size))
    elif not patience_left:
        backoffs = turn.memory.backoffs
        backoff = back_off(backoffs.get(command.group), str(error), CLOUD_ERROR, turn.policy, turn.now)
        turn.remember(backoffs={**backoffs, command.group: backoff})


def listed(turn: Turn, listing: Listing) -> None:
    sizes, unread = {group.name: group.size for group in listing.groups}, dict(listing.unread)
    # A listing from before a termination may show the size that was asked for by chance.
    behind = {group.name for group in listing.groups if group.name in turn.memory.resizes and _ghosts(turn, group)}

    def settled(name: str, resizing: Resizing) -> bool:
        if resizing.answered_at is None or name in unread:
            return False
        seen = sizes.get(name, resizing.size)
        shown = seen >= resizing.size if resizing.size > resizing.before else seen <= resizing.size
        return (shown and name not in behind) or turn.now >= resizing.answered_at + READ_LAG

    turn.remember(resizes={name: each for name, each in turn.memory.resizes.items() if not settled(name, each)})
