"""Sharing out pods among rows when gates tie the rows together, at a cost that grows with the pods placed."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from trimtab.fit.rule import Gate
from trimtab.model.node import HOSTNAME
from trimtab.state.table import Ints


def deal(count: int, rows: Ints, room: Ints, gates: Sequence[Gate]) -> Ints:
    """How many pods each of `rows` gets. Earlier rows fill first, as far as the gates allow."""
    if not gates:
        counts: Ints = np.minimum(np.maximum(count + room - room.cumsum(), 0), room)
        return counts
    counts = np.zeros(len(rows), np.int64)
    wide = [gate for gate in gates if gate.key != HOSTNAME]
    narrow = [gate for gate in gates if gate.key == HOSTNAME]
    cell_of = np.zeros(len(rows), np.int64)
    for gate in wide:
        cell_of = cell_of * (gate.domains.max() + 3) + gate.domains[rows]
        if len(wide) > 2:  # Renumber, lest it overflow.
            cell_of = np.unique(cell_of, return_inverse=True)[1]
    left = count
    # A row passed over for its own gate is tried again while pods placed elsewhere may have lifted that.
    while left and (placed := _round(left, rows, room, counts, cell_of, wide, narrow)):
        left -= placed
    return counts


def _round(
    count: int, rows: Ints, room: Ints, counts: Ints, cell_of: Ints, wide: Sequence[Gate], narrow: Sequence[Gate]
) -> int:
    """Rows that share all their wide domains form a cell. The cells take turns, each working down its rows."""
    waiting = np.flatnonzero(room > counts)
    by_cell = waiting[np.argsort(cell_of[waiting], kind="stable")]
    cells = []
    for members in sorted(np.split(by_cell, np.flatnonzero(np.diff(cell_of[by_cell])) + 1), key=lambda m: m[:1].sum()):
        # With no gate of its own to turn it down, a row that is reached takes a pod.
        if len(members := members if narrow else members[:count]):
            table = np.stack([members, (room - counts)[members], *(g.domains[rows[members]] for g in narrow)], axis=1)
            cells.append((table[::-1].tolist(), [(gate, int(gate.domains[rows[members[0]]])) for gate in wide]))
    dealt: Counter[int] = Counter()
    left, moved = count, True
    while left and moved:
        moved = False
        for queue, shared in cells:
            while left and queue and (allowed := min([left] + [gate.allowance(at) for gate, at in shared])) > 0:
                index, free, *domains = queue[-1]
                own = list(zip(narrow, domains, strict=True))
                takes = min([free - dealt[index]] + [gate.allowance(at) for gate, at in own])
                if takes <= allowed:
                    queue.pop()
                if (takes := min(takes, allowed)) > 0:
                    for gate, at in shared + own:
                        gate.admit(at, takes)
                    dealt[index] += takes
                    left, moved = left - takes, True
    counts[list(dealt)] += np.array(list(dealt.values()), np.int64)
    return count - left
