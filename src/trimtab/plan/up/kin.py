"""Shapes that differ in nothing but how much they ask for.

Every rule but that of resources treats them alike, so it is asked once for them all.
"""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from trimtab.accelerators.vendors import Vendors
from trimtab.fit.board import rows_of
from trimtab.model.frozen import NO_RESOURCES
from trimtab.model.pod import Shape
from trimtab.state.table import Ints


class Kin:
    def __init__(self, shapes: Sequence[Shape], vendors: Vendors) -> None:
        numbers: dict[Shape, int] = {}
        self.of: Ints = rows_of([numbers.setdefault(_stripped(shape, vendors), len(numbers)) for shape in shapes])
        """The number of each shape's kin."""
        self.shapes = list(numbers)
        """What each kin has in common. One that still has a demand is a single shape."""

    def members(self) -> list[Ints]:
        """The shapes of each kin."""
        return np.split(np.argsort(self.of, kind="stable"), np.bincount(self.of).cumsum()[:-1])


def _stripped(shape: Shape, vendors: Vendors) -> Shape:
    """Whole, if it takes more than a division to tell how many fit on a node."""
    if shape.storage or shape.claims or any(map(vendors.views, shape.demand)):
        return shape
    return replace(shape, demand=NO_RESOURCES)
