"""The line on which a value stands.

It is looked up only once something is wrong, by parsing again, so a good file pays nothing for it.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

from trimtab.files.syntax import Trail, events


def line_of(text: str, first: int, trail: Trail, quoted: list[str]) -> int:
    """Of the value at the trail, in the document that starts on line `first`, or of a `quoted` text beneath it."""
    line, matched = 0, -1
    with suppress(yaml.YAMLError):
        for place, event in _places(text.split("\n", first - 1)[-1]):
            if place[: len(trail)] == trail and getattr(event, "value", None) in quoted:
                return first + int(event.start_mark.line)
            if len(place) > matched and place == trail[: len(place)]:
                line, matched = event.start_mark.line, len(place)
            elif matched == len(trail) and place[: len(trail)] != trail:
                break
    return first + line


def _places(text: str) -> Iterator[tuple[Trail, Any]]:
    """Each key and value of the first document, with its trail."""
    trail: list[Any] = []  # An index in a list; in a mapping the key, or None while one is due.
    for event in events(text):
        if isinstance(event, yaml.CollectionEndEvent):
            trail.pop()
        elif not isinstance(event, yaml.NodeEvent):
            continue
        elif trail and trail[-1] is None:
            trail[-1] = getattr(event, "value", "")
            yield tuple(trail), event
            continue
        else:
            yield tuple(trail), event
            if isinstance(event, yaml.CollectionStartEvent):
                trail.append(0 if isinstance(event, yaml.SequenceStartEvent) else None)
                continue
        if not trail:
            return
        trail[-1] = trail[-1] + 1 if isinstance(trail[-1], int) else None
