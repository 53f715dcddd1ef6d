"""Two well-known ways to choose nodes, reduced to their packing. Neither is the real program."""

from collections.abc import Iterable, Sequence

from bench.cost.bursts import Burst, Offer, Size


def less(room: Size, ask: Size) -> Size:
    return Size(room[0] - ask[0], room[1] - ask[1], room[2] - ask[2], room[3] - ask[3])


def fits(ask: Size, room: Size) -> bool:
    return ask[0] <= room[0] and ask[1] <= room[1] and ask[2] <= room[2] and ask[3] <= room[3]


def fill_then_price(pods: Burst, groups: Sequence[Offer]) -> list[Offer]:
    """Karpenter's way. Largest first, a pod joins the emptiest new node for which some type still holds them all.
    Each node then becomes the cheapest such type."""
    groups = _suitable(pods.values(), groups)
    nodes: list[dict[Offer, Size]] = []
    held: list[int] = []
    for ask in sorted(pods.values(), reverse=True):
        for index in [*sorted(range(len(nodes)), key=held.__getitem__), len(nodes)]:
            if index == len(nodes):
                nodes.append({group: group.size for group in groups})
                held.append(0)
            if options := {group: less(room, ask) for group, room in nodes[index].items() if fits(ask, room)}:
                nodes[index] = options
                held[index] += 1
                break
    return [min(options, key=lambda group: group.price) for options in nodes]


def least_waste(pods: Burst, groups: Sequence[Offer]) -> list[Offer]:
    """Cluster Autoscaler's way. Pack the pods on each group by first-fit-decreasing, buy from the group that leaves
    the least share of CPU and memory idle, and go on with the pods that it cannot hold."""
    bought, waiting = [], list(pods.values())
    while waiting:
        packings = ((group, _first_fit_decreasing(waiting, group.size)) for group in _suitable(waiting, groups))
        options = [(group, rooms) for group, rooms in packings if rooms]
        group, rooms = min(options, key=lambda option: _waste(option[0].size, option[1]))
        bought += [group] * len(rooms)
        waiting = [ask for ask in waiting if not fits(ask, group.size)]
    return bought


def _suitable(asks: Iterable[Size], groups: Sequence[Offer]) -> Sequence[Offer]:
    """Both would buy GPUs for pods that want none, if a real cluster's taints did not stop them."""
    return groups if any(ask.gpus for ask in asks) else [group for group in groups if not group.size.gpus]


def _first_fit_decreasing(asks: Sequence[Size], node: Size) -> list[Size]:
    """The room that is left on each node."""
    rooms: list[Size] = []
    index, previous = 0, None
    able = (ask for ask in asks if fits(ask, node))
    for ask in sorted(able, key=lambda ask: -ask.millicores / node.millicores - ask.mib / node.mib):
        start = index if ask == previous else 0
        index, previous = next((i for i in range(start, len(rooms)) if fits(ask, rooms[i])), len(rooms)), ask
        if index == len(rooms):
            rooms.append(node)
        rooms[index] = less(rooms[index], ask)
    return rooms


def _waste(node: Size, rooms: Sequence[Size]) -> float:
    return sum(room.millicores / node.millicores + room.mib / node.mib for room in rooms) / len(rooms)
