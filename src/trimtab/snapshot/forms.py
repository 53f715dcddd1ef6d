"""Model values as JSON, by their declared types.

Defaults are left out. Scalars are read from text too, since that is how documents arrive. msgspec's own encoder will
not do: it writes a named tuple as a list and a set in hash order, and takes no tuple as a key.
"""

import json
import math
from collections.abc import Callable, Mapping
from enum import Enum
from functools import cache, lru_cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

import msgspec

from trimtab.model.frozen import FrozenMap
from trimtab.model.pod import Shape
from trimtab.model.policy import Policy
from trimtab.model.reasons import Reason, Why
from trimtab.snapshot.fields import REQUIRED, fields_of, is_record


class Malformed(Exception):
    """The message says what was expected. `path` is filled in on the way out."""

    path = ""


class Form(NamedTuple):
    write: Callable[[Any], Any]
    read: Callable[[Any, set[str]], Any]
    """It adds the fields that it does not know to the set."""


class StoredReason(NamedTuple):
    code: str
    facts: tuple[str, ...]


@cache
def form_of(hint: Any) -> Form:
    origin, parts = get_origin(hint), get_args(hint)
    if hint is Any:
        return Form(json.dumps, lambda data, _: _attempt(json.loads, data, "JSON in a string"))
    if hint is Reason:
        return _reason()
    if is_record(hint):
        return _record(hint)
    if hint in (str, int, float, bool):
        return _scalar(hint)
    if origin is Annotated:
        return form_of(parts[0])
    if origin is Literal:
        return _choice({each: each for each in parts})
    if isinstance(hint, type) and issubclass(hint, Enum):
        return _choice({each.value: each for each in hint})
    if origin in (Union, UnionType) and parts[1:] == (NoneType,):
        return _optional(form_of(parts[0]))
    if origin and issubclass(origin, Mapping):
        return _mapping(FrozenMap, str, *parts) if origin is FrozenMap else _mapping(dict, *parts)
    if origin is tuple and parts[-1] is not ...:
        return _tuple([form_of(each) for each in parts])
    if origin and origin not in (Union, UnionType):
        return _list(form_of(parts[0]), ordered=origin is not frozenset)
    raise TypeError(f"{hint} has no stored form")


def _attempt(read: Callable[[Any], Any], data: Any, expected: str) -> Any:
    try:
        return read(data)
    except (ValueError, TypeError, LookupError, RecursionError):
        raise Malformed(expected) from None


def _expect(data: Any, kind: type, expected: str) -> Any:
    if type(data) is not kind:
        raise Malformed(expected)
    return data


def _inside(step: object, form: Form, data: Any, unknown: set[str]) -> Any:
    try:
        return form.read(data, unknown)
    except Malformed as error:
        error.path = (f"[{step}]" if isinstance(step, int) else f".{step}") + error.path
        raise


def _scalar(kind: type) -> Form:
    # A number stays the int or bool that it was: a group's options are all declared as floats.
    allowed = (float, int, bool) if kind is float else (kind,)
    expected = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}[kind]

    def read(data: Any, _: set[str]) -> Any:
        value = _attempt(_parsed, data, expected) if type(data) is str and kind is not str else data
        if type(value) not in allowed or value != value:  # NaN
            raise Malformed(expected)
        return value

    return Form(_finite if kind is float else lambda value: value, read)


def _finite(number: float) -> float | str:
    """JSON has no infinity, so that is written as text."""
    return number if math.isfinite(number) else json.dumps(number)


_parsed = lru_cache(maxsize=1024)(json.loads)


def _optional(form: Form) -> Form:
    return Form(
        lambda value: None if value is None else form.write(value),
        lambda data, unknown: None if data is None else form.read(data, unknown),
    )


def _choice(values: Mapping[Any, Any]) -> Form:
    names = {value: name for name, value in values.items()}
    expected = f"one of {', '.join(map(repr, values))}"
    return Form(names.__getitem__, lambda data, _: _attempt(values.__getitem__, data, expected))


def _list(item: Form, *, ordered: bool) -> Form:
    def read(data: Any, unknown: set[str]) -> Any:
        items = (_inside(n, item, each, unknown) for n, each in enumerate(_expect(data, list, "a list")))
        return tuple(items) if ordered else frozenset(items)

    return Form(lambda values: (list if ordered else sorted)(map(item.write, values)), read)


def _tuple(cells: list[Form]) -> Form:
    def read(data: Any, unknown: set[str]) -> Any:
        if type(data) is not list or len(data) != len(cells):
            raise Malformed(f"a list of {len(cells)}")
        return tuple(_inside(n, cell, data[n], unknown) for n, cell in enumerate(cells))

    return Form(lambda values: [cell.write(each) for cell, each in zip(cells, values, strict=True)], read)


def _mapping(build: Callable[[Any], Any], key: Any, value: Any) -> Form:
    """An object where the keys are text, and otherwise a list of pairs."""
    form = form_of(value)
    if key is not str:
        pairs = _list(_tuple([form_of(key), form]), ordered=True)
        return Form(lambda values: pairs.write(values.items()), lambda data, odd: build(pairs.read(data, odd)))
    return Form(
        lambda values: {name: form.write(each) for name, each in values.items()},
        lambda data, odd: build({k: _inside(k, form, v, odd) for k, v in _expect(data, dict, "an object").items()}),
    )


def _record(record: Any) -> Form:
    fields = {each.stored: (each.name, form_of(each.hint), each.default) for each in fields_of(record)}
    required = [stored for stored, (*_, default) in fields.items() if default is REQUIRED]
    whole = record is Policy  # Its defaults change between releases.

    def write(value: Any) -> Any:
        return {
            stored: form.write(each)
            for stored, (name, form, default) in fields.items()
            if (each := getattr(value, name)) != default or whole
        }

    def read(data: Any, unknown: set[str]) -> Any:
        values = {}
        for stored, each in _expect(data, dict, "an object").items():
            if field := fields.get(stored):
                values[field[0]] = _inside(stored, field[1], each, unknown)
            else:
                unknown.add(stored)
        if missing := [stored for stored in required if stored not in data]:
            raise Malformed(f"an object with {missing[0]}")
        return record(**values)

    return _shared(Form(write, read)) if record is Shape else Form(write, read)


def _shared(form: Form) -> Form:
    """Thousands of pods have one shape, which is worked out and kept once."""

    @lru_cache(maxsize=4096)
    def parse(text: bytes) -> tuple[Any, set[str]]:
        unknown: set[str] = set()
        return form.read(json.loads(text), unknown), unknown

    def read(data: Any, unknown: set[str]) -> Any:
        value, its_own = parse(_attempt(msgspec.json.encode, data, "an object"))
        unknown |= its_own
        return value

    return Form(lru_cache(maxsize=4096)(form.write), read)


def _reason() -> Form:
    """By its public code. Those that are remembered differ in that, or in how many facts they have."""
    stored = form_of(StoredReason)
    whys = {(why.code, why.value[1].count("{")): why for why in reversed(Why)}

    def read(data: Any, unknown: set[str]) -> Any:
        code, facts = stored.read(data, unknown)
        return Reason(_attempt(whys.__getitem__, (code, len(facts)), "a known reason"), facts)

    return Form(lambda reason: stored.write(StoredReason(reason.why.code, tuple(map(str, reason.facts)))), read)
