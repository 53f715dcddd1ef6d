"""How a shape's pods bear on each other and on other pods, which decides how nodes can be bought for them."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from trimtab.fit.ports import colliding
from trimtab.model.node import HOSTNAME
from trimtab.model.pod import Shape
from trimtab.model.topology import Mark


def on_one_host(shape: Shape) -> Shape:
    """The shape without the constraints that look beyond a fresh node."""
    own = shape.constraints
    if not (own.terms or shape.repelled_by):
        return shape
    local = replace(own, attracted=(), repels=tuple(term for term in own.repels if term.key == HOSTNAME), spread=())
    return replace(shape, constraints=local, repelled_by=tuple(t for t in shape.repelled_by if t.key == HOSTNAME))


def wide_keys(shape: Shape) -> list[str]:
    """The topology keys whose domains may hold several nodes."""
    return sorted({term.key for term in (*shape.constraints.terms, *shape.repelled_by)} - {HOSTNAME})


def is_coupled(shape: Shape) -> bool:
    """Does the room on a fresh node depend on what is placed elsewhere?"""
    storage, claims = shape.storage, shape.claims
    shares = (storage and (storage.exclusive or any(each.volumes or each.shared for each in storage.unbound))) or (
        claims and claims.shared
    )
    return bool(shares or shape.constraints.attracted or shape.constraints.spread or wide_keys(shape))


def avoided(shape: Shape) -> list[Mark]:
    """It shares no node with a pod that bears one of these."""
    own = shape.constraints
    return [
        *(term.pods for term in own.repels),
        *shape.repelled_by,
        *(m for port in own.ports for m in colliding(port)),
    ]


def sociable(shapes: Sequence[Shape]) -> list[bool]:
    """For each shape: can it be added to any other's node by counting resources alone?"""
    bearers: dict[Mark, set[int]] = defaultdict(set)
    for index, shape in enumerate(shapes):
        for mark in shape.marks:
            bearers[mark].add(index)

    def avoids_another(index: int, shape: Shape) -> bool:
        return any(len(bearers[mark]) > (index in bearers[mark]) for mark in avoided(shape))

    return [
        not (is_coupled(shape) or shape.claims or shape.constraints.disks or avoids_another(index, shape))
        for index, shape in enumerate(shapes)
    ]


def follows(follower: Shape, leader: Shape) -> bool:
    """Can it run only on the nodes of the other?"""
    terms = follower.constraints.attracted
    return any(term.key == HOSTNAME and term.pods in leader.matched for term in terms)
