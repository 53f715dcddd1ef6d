"""What a scheduling rule looks like. Each trial makes its own instance of every rule."""

from collections.abc import Callable
from typing import ClassVar, Protocol

from trimtab.fit.board import Board, Placement
from trimtab.model.node import Node
from trimtab.model.pod import Shape
from trimtab.model.reasons import Reason
from trimtab.state.table import Ints, Mask, NodeTable

Screen = Callable[[int], bool]
"""Would this row, a node of the cluster that is present, take one more pod?"""


class NodeRule(Protocol):
    """A rule that looks at the node alone, so that its answer holds for a whole trial."""

    @property
    def name(self) -> str: ...

    def allows(self, shape: Shape, nodes: NodeTable) -> Mask: ...

    def refusal(self, shape: Shape, node: Node) -> Reason | None: ...


class Gate(Protocol):
    """A limit that the rows of one domain share, and that moves as pods of one shape are placed."""

    key: str
    domains: Ints
    lacking: int
    """How many more domains there must be before the limit can rise."""

    def allowance(self, domain: int) -> int: ...

    def allowances(self, rows: Ints) -> Ints: ...

    def has(self, domain: int) -> bool:
        """Does the domain count already, or would a node there bring it in?"""

    def admit(self, domain: int, count: int) -> None: ...


class Rule:
    """A rule whose answer changes as pods are placed."""

    name: ClassVar[str]

    def __init__(self, board: Board) -> None:
        self.board = board

    def applies(self, shape: Shape) -> bool:
        raise NotImplementedError

    def room(self, shape: Shape, rows: Ints, most: Ints) -> Ints:
        """How many such pods each row could take, were it the only one to take any. What is above `most`
        need not be exact."""
        raise NotImplementedError

    def refusal(self, shape: Shape, row: int) -> Reason:
        """For a row with no room."""
        raise NotImplementedError

    def screens(self, shape: Shape) -> list[Screen] | None:
        """The rule for the very next pod, to be asked row by row. None if only `room` can tell.

        Scale-down places thousands of pods singly, and each nearly always fits on one of the first rows tried."""
        return None

    def gates(self, shape: Shape) -> list[Gate]:
        """The limits that rows share while pods are placed on several of them."""
        return []

    def standing_room(self, shape: Shape, rows: Ints, most: Ints) -> Ints:
        """`room`, without the limits that pods placed on other rows may lift. The gates see to those."""
        return self.room(shape, rows, most)

    def minds_nominations(self, shape: Shape) -> bool:
        return True

    def singly(self, shape: Shape) -> bool:
        """Could the next pod change the room on other rows, in a way that gates do not follow?"""
        return False

    def take_one(self, shape: Shape, row: int) -> None:
        """`take`, for a pod that has passed the screens."""

    def take(self, shape: Shape, placement: Placement) -> None:
        """Record what the board's resources and marks do not."""
