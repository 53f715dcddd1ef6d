"""A value that does not fit its type, put in the words of the file rather than in msgspec's."""

import re
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

import msgspec

from trimtab.files.syntax import Trail
from trimtab.model.errors import BadInput
from trimtab.model.wording import closest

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
    """msgspec tells the cause and the place only in its message, so that is taken apart. `start` leads to the body."""
    cause = str(error)
    at = re.search(r" - at (`key` in )?`\$([\w.\[\]]*)`$", cause)
    cause = cause[: at.start()] if at else cause
    trail, value, expected = _follow(at[2] if at else "", body, kind)
    trail = (*start, *trail)
    field = _spelled(trail)
    if at and at[1]:
        key = next(key for key in value if not _fits(key, get_args(expected)[0]))
        return Mistake((*trail, key), f"{key!r} cannot be a key of {field} ({cause}); correct it")
    if found := re.match(r"(?s)Object contains unknown field `(.*)`", cause):
        fix = _choice(found[1], list(_fields(expected)))
        return Mistake((*trail, found[1]), f"{_spelled((*trail, found[1]))} is not a field; {fix}")
    if found := re.match(r"Object missing required field `(.*)`", cause):
        return Mistake(trail, f"{_spelled((*trail, found[1]))} is missing; add it")
    shown = _shown(value)
    if isinstance(value, str) and get_origin(expected) is Literal:
        return Mistake(trail, f"{field} is {shown}; {_choice(value, [str(each) for each in get_args(expected)])}")
    if found := re.match(r"Expected `(\w+)[^`]*`(?:, got .*| ?(.*))", cause):
        bound = (found[2] or "").replace("<=", "of at most").replace(">=", "of at least").replace("length of", "length")
        return Mistake(trail, f"{field} is {shown}; write {_WORDS.get(found[1], found[1])} {bound}".rstrip())
    return Mistake(trail, f"{field} is {shown} ({cause}); correct it")


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return repr(value[:60])
    return "a list" if isinstance(value, list) else "a mapping"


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
