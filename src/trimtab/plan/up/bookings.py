"""Which of the nodes that are new or on their way each booking was made for.

First-fit cannot always rediscover the packing that a purchase was made for, and the pods left over would
cause a second one. So each purchase leaves bookings, and those are seated first.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from trimtab.fit.board import rows_of
from trimtab.fit.trial import Trial
from trimtab.model.memory import Booking
from trimtab.plan.up.backlog import Batch
from trimtab.plan.up.coupling import on_one_host


def match_bookings(
    bookings: Sequence[Booking], batches: Mapping[str, Batch], trial: Trial, fresh: Mapping[str, list[int]]
) -> tuple[tuple[Booking, ...], dict[str, dict[int, int]]]:
    """Give each booking its rows, which leave `fresh`: by group, the nodes that are empty or on their way.

    Returns the bookings that got any, and by digest the seats on each row."""
    waiting = defaultdict(int, {digest: batch.left for digest, batch in batches.items()})
    booked: dict[str, dict[int, int]] = defaultdict(dict)
    pinned: list[Booking] = []

    def book(booking: Booking, row: int) -> None:
        fresh[booking.group].remove(row)
        for digest, each in booking.seats.items():
            booked[digest][row] = each
            waiting[digest] -= each

    for booking in (each for each in bookings if each.node):
        row = trial.snapshot.nodes.rows.get(booking.node, -1)
        if row in fresh[booking.group]:
            book(booking, row)
            pinned.append(booking)
    bookings = _outstanding([each for each in bookings if not each.node], waiting, fresh)
    held, pins = [0] * len(bookings), [0] * len(bookings)
    # Whole nodes first: a booking whose node has come and filled must not take another's pods.
    for whole in (True, False):
        for index, booking in enumerate(bookings):
            fills = [max(waiting[digest], 0) / each for digest, each in booking.seats.items()]
            nodes = min(int(min(fills) if whole else np.ceil(max(fills))), booking.nodes - held[index])
            shapes = [batches[digest].shape for digest in booking.seats if digest in batches]
            for row in list(fresh[booking.group]) if nodes else ():
                # An empty node that is cordoned or tainted is not the one that was booked.
                if row >= trial.first_model or any(trial.room(on_one_host(s), rows_of([row]))[0] for s in shapes):
                    book(booking, row)
                    # Once it has filled, nothing need be guessed about which booking that ends.
                    if row < trial.first_model and (node := trial.host(row).node).held:
                        pinned.append(replace(booking, nodes=1, node=node.key))
                        pins[index] += 1
                    held[index], nodes = held[index] + 1, nodes - 1
                    if not nodes:
                        break
    loose = (replace(each, nodes=nodes - out) for each, nodes, out in zip(bookings, held, pins, strict=True))
    return (*pinned, *(each for each in loose if each.nodes)), booked


def _outstanding(
    bookings: Sequence[Booking], waiting: Mapping[str, int], fresh: Mapping[str, list[int]]
) -> list[Booking]:
    """Without those whose nodes have come and filled. The pods that no longer wait tell which those are."""
    gone = Counter({digest: -count for digest, count in waiting.items()})
    come = Counter({group: -len(rows) for group, rows in fresh.items()})
    for booking in bookings:
        gone.update({digest: each * booking.nodes for digest, each in booking.seats.items()})
        come[booking.group] += booking.nodes

    def likeness(booking: Booking) -> tuple[float, int]:
        seats = sum(min(each, max(gone[digest], 0)) for digest, each in booking.seats.items())
        return seats / sum(booking.seats.values()), seats

    left = list(bookings)
    while suspects := [i for i, each in enumerate(left) if each.nodes and come[each.group] > 0]:
        index = max(suspects, key=lambda i: likeness(left[i]))
        booking = left[index]
        if not likeness(booking)[1]:
            break
        whole = min(gone[digest] // each for digest, each in booking.seats.items())
        nodes = max(min(whole, booking.nodes, come[booking.group]), 1)
        gone.subtract({digest: each * nodes for digest, each in booking.seats.items()})
        come[booking.group] -= nodes
        left[index] = replace(booking, nodes=booking.nodes - nodes)
    return left
