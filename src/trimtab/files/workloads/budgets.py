"""A disruption budget that has not been through a server has no status, so work out what it would be."""

import math
import re
from collections.abc import Iterable

from msgspec.structs import replace

from trimtab.kube.codec import wire
from trimtab.kube.codec.kinds import decode_budget
from trimtab.model.errors import BadInput
from trimtab.model.objects import Budget
from trimtab.model.pod import Pod


def budget_from_file(manifest: wire.Budget, pods: Iterable[Pod]) -> Budget:
    budget, spec = decode_budget(manifest), manifest.spec
    if manifest.status is not None:
        return budget
    covered = [pod for pod in pods if budget.covers(pod) and not pod.finished]
    healthy = sum(bool(pod.node) and pod.deleted is None for pod in covered)
    if spec.max_unavailable is not None:
        needed = len(covered) - _count(spec.max_unavailable, len(covered))
    else:
        needed = _count(spec.min_available or 0, len(covered))
    return replace(budget, allowed=max(healthy - max(needed, 0), 0))


def _count(value: int | str, total: int) -> int:
    match = re.fullmatch(r"([0-9]{1,9})(%?)", str(value))
    if not match:
        raise BadInput(f"{value!r} is not a number of pods; write it like 2 or 25%")
    return math.ceil(int(match[1]) * total / 100) if match[2] else int(match[1])
