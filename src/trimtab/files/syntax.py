"""YAML or JSON text to plain values, within limits.

Scalars stay text, so that the field decides: a label of 1.10 or `no` is what was typed. Nulls are left out, since
Kubernetes reads them as absent. Values are built from the parser's events, which is several times quicker than
PyYAML's constructor and can stop as soon as a limit is passed.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import yaml

from trimtab.model.errors import BadInput

MOST_DEPTH = 100
MOST_ALIASED = 1_000_000
"""Values that aliases may add to a file. A few lines of nested aliases can stand for billions."""
ABSENT = object()

Trail = tuple[str | int, ...]
"""The keys and indexes that lead to a value."""
Plain = Callable[[str, str], Any]
"""From the key of the enclosing mapping and an unquoted scalar, to its value."""

_HINTS = {
    r"\{\{": "this is a template; render it first, as with `helm template`",
    r"^ *\t": "indent with spaces, not tabs",
    r"^```": "remove the Markdown fence",
    r"\xa0": "replace the non-breaking space with a plain one",
    r"^\s*(//|/\*)": "remove the comment",
    r"^(<{7}|={7}|>{7})": "resolve the merge conflict",
}


class Value(NamedTuple):
    line: int
    body: Any
    repeated: tuple[tuple[int, str], ...] = ()
    """The line and name of each key that replaced a different value."""


class _Rejected(yaml.MarkedYAMLError):
    """Valid YAML that trimtab does not take."""

    def __init__(self, event: Any, cause_and_fix: str) -> None:
        super().__init__(problem=cause_and_fix, problem_mark=event.start_mark)


def as_text(_: str, text: str) -> Any:
    return ABSENT if text in ("", "~", "null", "Null", "NULL") else text


def events(text: str) -> Iterator[Any]:
    return iter(yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))


def read_values(name: str, text: str, plain: Plain = as_text) -> list[Value]:
    """The top-level values that are not empty."""
    json_error = None
    if plain is as_text and re.match(r"\s*[{\[]", text):
        try:
            return list(_json_values(text))
        except json.JSONDecodeError as error:
            json_error = error  # It may yet be YAML, whose flow style starts the same way.
        except (ValueError, RecursionError):
            pass  # The other parser says where.
    try:
        return list(_Builder(text, plain))
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(name, text, error, json_error) from error
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, max(text.find(chr(max(error.character, 0))), 0)) + 1
        raise BadInput(f"{name}:{line}: this holds a control character; give a YAML or JSON file") from error


def _syntax_error(
    name: str, text: str, error: yaml.MarkedYAMLError, json_error: json.JSONDecodeError | None
) -> BadInput:
    last_line = len(text.rstrip().splitlines())
    line = min(error.problem_mark.line + 1 if error.problem_mark else 1, last_line)
    if isinstance(error, _Rejected):
        cause, _, fix = str(error.problem).partition("; ")
        return BadInput(f"{name}:{line}: {cause}; {_hint(text, line, line) or fix}")
    cause = f"{error.problem} {error.context or ''}".strip()
    began = error.context_mark.line + 1 if error.context_mark else line
    if json_error and json_error.lineno >= line - 1:  # It read as JSON at least as far, so it was meant as JSON.
        cause = json_error.msg.removesuffix(" at")
        line = began = json_error.lineno
    # The parser may notice a mistake only on the next line.
    if hint := _hint(text, line - 1, line):
        return BadInput(f"{name}:{line}: {cause.partition(' while ')[0]}; {hint}")
    since = f" from line {began}" if began < line else ""
    return BadInput(f"{name}:{line}: {cause}{since}; this must be valid YAML or JSON, so check its indents and quotes")


def _hint(text: str, first: int, last: int) -> str:
    """For a well-known mistake on one of these lines."""
    for line in reversed(text.split("\n", last)[max(first - 1, 0) : last]):
        for pattern, hint in _HINTS.items():
            if re.search(pattern, line):
                return hint
    return ""


def _json_values(text: str) -> Iterator[Value]:
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=_each_once)
    word, surrogate = re.compile(r"\S"), re.compile(r"\\u[dD]")
    line, start, end = 1, 0, 0
    while found := word.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        value, end = decoder.raw_decode(text, start)
        if surrogate.search(text, start, end):
            json.dumps(value, ensure_ascii=False).encode()  # Half a surrogate pair is no text, and fails here.
        if isinstance(value, dict) and (value.get("apiVersion"), value.get("kind")) == ("trimtab/v1", "Snapshot"):
            yield Value(line, value)  # Its nulls mean something.
        elif value is not None:
            yield Value(line, _tidy(value, 0))


def _each_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return mapping


def _tidy(value: Any, depth: int) -> Any:
    """As the YAML parser would give it: with no nulls, and booleans as text."""
    if depth > MOST_DEPTH:
        raise ValueError("too deep")
    if isinstance(value, dict):
        return {k: v if type(v) is str else _tidy(v, depth + 1) for k, v in value.items() if v is not None}
    if isinstance(value, list):
        return [_tidy(each, depth + 1) for each in value if each is not None]
    return str(value).lower() if isinstance(value, bool) else value


class _Builder:
    def __init__(self, text: str, plain: Plain) -> None:
        self._events, self._plain = events(text), plain
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        """The value, its size and its height."""
        self._size = self._aliased = self._deepest = 0
        """Values so far; how many of those aliases added; and the greatest depth within the current node."""
        self._repeated: list[tuple[int, str]] = []

    def __iter__(self) -> Iterator[Value]:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (body := self._node(event, 0, "")) is not ABSENT:
                yield Value(_line(event), body, tuple(self._repeated))
                self._repeated.clear()

    def _node(self, event: Any, depth: int, within: str, key: str = "") -> Any:
        if type(event) is yaml.AliasEvent:
            return self._alias(event, depth)
        size, deepest = self._size, self._deepest
        self._deepest = 0
        self._reach(event, depth)
        if type(event) is yaml.ScalarEvent:
            value = self._plain(within, event.value) if event.implicit[0] else event.value
            self._size += len(event.value) // 100  # A long text costs as much to repeat as many values.
        elif type(event) is yaml.MappingStartEvent:
            value = self._mapping(depth, key)
        else:
            value = []
            while type(item := next(self._events)) is not yaml.SequenceEndEvent:
                if (each := self._node(item, depth + 1, key)) is not ABSENT:
                    value.append(each)
        self._size += 1
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - size, self._deepest - depth
        self._deepest = max(deepest, self._deepest)
        return value

    def _mapping(self, depth: int, within: str) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while type(event := next(self._events)) is not yaml.MappingEndEvent:
            key = self._node(event, depth + 1, within)
            key = event.value if type(event) is yaml.ScalarEvent else key
            if not isinstance(key, str):
                raise _Rejected(event, "a key is not text; write it like name: value")
            if key.startswith("\xa0"):
                raise _Rejected(event, "this is indented with non-breaking spaces; replace them with plain ones")
            value = self._node(next(self._events), depth + 1, within, key)
            if key == "<<":
                for part in value if isinstance(value, list) else [value]:
                    if not isinstance(part, dict):
                        raise _Rejected(event, "only mappings can be merged; give << the alias of one")
                    merged = part | merged
            elif own.setdefault(key, value) != value:
                if not depth:
                    raise _Rejected(event, f"{key} is given twice; remove one, or put --- between two objects")
                own[key] = value
                self._repeated.append((_line(event), key))
        return {key: value for key, value in (merged | own).items() if value is not ABSENT}

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise _Rejected(event, f"no anchor &{event.anchor} is complete before this alias; add it, or quote the *")
        value, size, height = self._anchors[event.anchor]
        self._size += size
        self._aliased += size
        if self._aliased > MOST_ALIASED:
            raise _Rejected(event, f"aliases add more than the limit of {MOST_ALIASED:,} values; use fewer")
        self._reach(event, depth + height)
        return value

    def _reach(self, event: Any, depth: int) -> None:
        if depth > MOST_DEPTH:
            raise _Rejected(event, f"the nesting depth passes the limit of {MOST_DEPTH} levels; flatten it")
        self._deepest = max(self._deepest, depth)


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1
