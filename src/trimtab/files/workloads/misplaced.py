"""Fields of a workload that are misspelt, or indented into the wrong place.

Unknown fields are skipped, as a newer API needs. But a pod whose `resources` are skipped asks for nothing, and its
plan would look as good as any."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from trimtab.files.documents import Document
from trimtab.files.syntax import Trail
from trimtab.model.group import Oddity
from trimtab.model.wording import closest

_POD, _CONTAINER, _RESOURCES, _ABOVE = "the pod's spec", "a container", "resources", "the workload's spec"
_HOMES = {
    **dict.fromkeys(("nodeSelector", "tolerations", "affinity", "topologySpreadConstraints"), _POD),
    **dict.fromkeys(("nodeAffinity", "podAffinity", "podAntiAffinity"), "affinity"),
    **dict.fromkeys(("requests", "limits"), _RESOURCES),
    **dict.fromkeys(("cpu", "memory"), "requests or limits"),
    **dict.fromkeys(("replicas", "parallelism"), _ABOVE),
    "resources": _CONTAINER,
}
"""Where each field belongs."""
_ALSO = {("resources", _POD), ("resources", _ABOVE)}
"""A pod may have resources of its own, and so may a group of Ray's workers."""


def misplaced_fields(document: Document) -> Iterator[Oddity]:
    for place, trail, fields in _places(document.body.get("spec"), ("spec",)):
        for key in map(str, fields):
            # An extended resource belongs wherever cpu does.
            meant = "cpu" if place == _RESOURCES and "/" in key else _nearest(key)
            if meant and _HOMES[meant] != place and (meant, place) not in _ALSO:
                fix = f"move it under {_HOMES[meant]}"
            elif meant and meant != key:
                fix = f"did you mean {meant}?"
            else:
                continue
            where, _, message = str(document.wrong(f"{key} is ignored; {fix}", (*trail, key))).partition(": ")
            yield Oddity(where, message)


@lru_cache(maxsize=1024)
def _nearest(key: str) -> str | None:
    return closest(key, _HOMES, 0.88)


def _places(value: Any, trail: Trail) -> Iterator[tuple[str, Trail, dict[str, Any]]]:
    """Each pod's spec, its containers and their resources, and the mappings that lead to it."""
    if isinstance(value, list):
        for index, each in enumerate(value):
            yield from _places(each, (*trail, index))
    elif isinstance(value, dict) and isinstance(containers := value.get("containers"), list):
        yield _POD, trail, value
        for index, each in enumerate(containers):
            if isinstance(each, dict):
                yield _CONTAINER, (*trail, "containers", index), each
                if isinstance(resources := each.get("resources"), dict):
                    yield _RESOURCES, (*trail, "containers", index, "resources"), resources
    elif isinstance(value, dict):
        below = [place for key, each in value.items() for place in _places(each, (*trail, key))]
        if below:
            yield _ABOVE, trail, value
            yield from below
