"""The pod that one row of a CSV trace stands for, whichever its columns."""

from functools import lru_cache

from trimtab.files.tables import Row
from trimtab.model.frozen import FrozenMap
from trimtab.model.pod import Constraints, Owner, Pod, Shape
from trimtab.model.quantity import LARGEST, PODS
from trimtab.model.selector import Selector
from trimtab.model.taint import Toleration

GPU = "nvidia.com/gpu"
LONGEST = 10 * 366 * 24 * 3600
"""Of any time in a trace, in seconds. A larger number is a date, in Unix time."""

_OWNER = Owner("Job", "trace")


def pod_of(row: Row, shape: Shape, *, evictable: bool = True) -> Pod:
    namespace, _, name = (row.text("name") or f"line-{row.line}").rpartition("/")
    return Pod(f"{namespace or 'default'}/{name}", shape, owner=_OWNER, safe_to_evict=None if evictable else False)


@lru_cache(maxsize=4096)
def shape_of(
    demand: tuple[tuple[str, int], ...], selector: Selector, tolerated: tuple[str, ...] = (), priority: int = 0
) -> Shape:
    amounts = FrozenMap({name: min(amount, LARGEST) for name, amount in demand if amount} | {PODS: 1})
    # As the ExtendedResourceToleration admission plugin has it.
    keys = sorted({*tolerated, *(name for name in amounts if "/" in name)})
    return Shape(amounts, Constraints(selector, tolerations=tuple(Toleration(key, "Exists") for key in keys)), priority)
