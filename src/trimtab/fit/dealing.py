"""Sharing out pods among rows when gates tie the rows together, at a cost that grows with the pods placed."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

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
        cell_of = cell_of * (gate.domains[rows].max(initial=0) + 3) + gate.domains[rows]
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
    ends = (cell_of[by_cell[1:]] != cell_of[by_cell[:-1]]).nonzero()[0] + 1
    spans = pairwise([0, *ends.tolist(), len(by_cell)] if len(by_cell) else [])
    for members in sorted((by_cell[start:end] for start, end in spans), key=lambda members: members.item(0)):
        # With no gate of its own to turn it down, a row that is reached takes a pod.
        last_first = (members if narrow else members[:count])[::-1]
        columns = last_first, room[last_first] - counts[last_first], *(g.domains[rows[last_first]] for g in narrow)
        queue = list(zip(*(each.tolist() for each in columns), strict=True))
        cells.append((queue, [(gate, gate.domains.item(rows[members[0]])) for gate in wide]))
    dealt: dict[int, int] = defaultdict(int)
    left, moved = count, True
    while left and moved:
        moved = False
        for queue, shared in cells:
            while left and queue and (allowed := min([left] + [gate.allowance(at) for gate, at in shared])) > 0:
                index, free, *domains = queue[-1]
                own = list(zip(narrow, domains, strict=True)) if narrow else []
                takes = free - dealt[index]
                for gate, at in own:
                    takes = min(takes, gate.allowance(at))
                if takes <= allowed:
                    queue.pop()
                if (takes := min(takes, allowed)) > 0:
                    for gate, at in shared + own:
                        gate.admit(at, takes)
                    dealt[index] += takes
                    left, moved = left - takes, True
    counts[list(dealt)] += np.array(list(dealt.values()), np.int64)
    return count - left
