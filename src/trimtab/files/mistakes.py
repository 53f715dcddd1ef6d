"""A value that does not fit its type, put in the words of the file and traced to its line.

Lines are looked up only once something is wrong, by parsing again, so a good file pays nothing for them.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

import msgspec
import yaml

from trimtab.files.syntax import events
from trimtab.model.errors import BadInput
from trimtab.model.wording import closest

Trail = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""

_SCALARS = (str, int, float, bool, NoneType)
_WORDS = {
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "str": "one plain value",
    "array": "a list, like [a, b]",
    "object": "a mapping, like {key: value}",
}


class Mistake(BadInput):
    def __init__(self, trail: Trail, cause_and_fix: str) -> None:
        super().__init__(cause_and_fix)
        self.trail = trail


def explained(error: msgspec.ValidationError, body: Any, kind: Any, start: Trail = ()) -> Mistake:
    """`start` leads to the body."""
    cause = str(error)
    at = re.search(r" - at (`key` in )?`\$([\w.\[\]]*)`$", cause)
    cause = cause[: at.start()] if at else cause
    trail, value, expected = _follow(at[2] if at else "", body, kind)
    field = _spelled(trail := (*start, *trail))
    if at and at[1]:
        key = next(key for key in value if not _fits(key, get_args(expected)[0]))
        return Mistake((*trail, key), f"{key!r} cannot be a key of {field} ({cause}); correct it")
    if found := re.match(r"(?s)Object contains unknown field `(.*)`", cause):
        fix = _choice(found[1], list(_fields(expected)))
        return Mistake((*trail, found[1]), f"{_spelled((*trail, found[1]))} is not a field; {fix}")
    if found := re.match(r"Object missing required field `(.*)`", cause):
        return Mistake(trail, f"{_spelled((*trail, found[1]))} is missing; add it")
    shown = repr(value[:60]) if isinstance(value, str) else "a list" if isinstance(value, list) else "a mapping"
    if isinstance(value, str) and get_origin(expected) is Literal:
        return Mistake(trail, f"{field} is {shown}; {_choice(value, [str(each) for each in get_args(expected)])}")
    if found := re.match(r"Expected `(\w+)[^`]*`(?:, got .*| ?(.*))", cause):
        bound = (found[2] or "").replace("<=", "of at most").replace(">=", "of at least").replace("length of", "length")
        return Mistake(trail, f"{field} is {shown}; write {_WORDS.get(found[1], found[1])} {bound}".rstrip())
    return Mistake(trail, f"{field} is {shown} ({cause}); correct it")


def _choice(word: str, known: list[str]) -> str:
    close = closest(word, known)
    return f"did you mean {close}?" if close else f"use {', '.join(known)}"


def _spelled(trail: Trail) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in trail).lstrip(".") or "it"


def _follow(path: str, value: Any, kind: Any) -> tuple[Trail, Any, Any]:
    """The trail that msgspec's path stands for, the value there, and its type."""
    trail: list[str | int] = []
    for name, index in re.findall(r"\.(\w+)|\[(\d+|\.\.\.)\]", path):
        kind = _bare(kind, value)
        step: str | int
        if name:
            step, kind = name, _fields(kind)[name]
        elif index != "...":
            step, kind = int(index), get_args(kind)[0]
        else:  # It does not say which entry of a mapping.
            step = next(key for key, each in value.items() if not _fits({key: each}, kind))
            kind = get_args(kind)[1]
        trail.append(step)
        value = value[step]
    return tuple(trail), value, _bare(kind, value)


def _bare(kind: Any, value: Any) -> Any:
    """Without its bounds. Of a union, the member that can have such parts as the value has."""
    other: Any = dict if isinstance(value, list) else list
    while get_origin(kind) in (Annotated, Union, UnionType):
        members = get_args(kind)[: 1 if get_origin(kind) is Annotated else None]
        kind = min(members, key=lambda each: (each in _SCALARS, get_origin(each) == other))
    return kind


def _fields(kind: Any) -> dict[str, Any]:
    return get_type_hints(kind) if is_typeddict(kind) else {f.encode_name: f.type for f in msgspec.structs.fields(kind)}


def _fits(value: Any, kind: Any) -> bool:
    try:
        msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError:
        return False
    return True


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
