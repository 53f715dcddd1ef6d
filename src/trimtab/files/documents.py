"""Paths to a flat stream of documents, each knowing where it came from."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from trimtab.files.lines import line_of
from trimtab.files.mistakes import Mistake, explained
from trimtab.files.syntax import Plain, Trail, as_text, read_values
from trimtab.files.text import STDIN, name_of, read_text
from trimtab.model.errors import BadInput

T = TypeVar("T")

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".yaml", ".yml")
_BOOLEANS = dict.fromkeys(("y", "yes", "on"), "true") | dict.fromkeys(("n", "no", "off"), "false")
_MOST_BOOLEANS = 100


@dataclass(frozen=True)
class Document:
    body: dict[str, Any]
    file: str
    text: str = field(repr=False)
    line: int
    """Of the top-level value that it is, or that `trail` leads to it from."""
    trail: Trail = ()
    notes: tuple[str, ...] = ()
    """What was assumed in reading it."""

    @property
    def kind(self) -> str:
        return str(self.body.get("kind", ""))

    @property
    def api_group(self) -> str:
        return str(self.body.get("apiVersion", "")).rpartition("/")[0]

    @property
    def full_kind(self) -> str:
        """As kubectl spells it: Job.batch."""
        return f"{self.kind}.{self.api_group}".rstrip(".")

    @property
    def title(self) -> str:
        metadata = self.body.get("metadata")
        return f"{self.kind} {metadata.get('name', '') if isinstance(metadata, dict) else ''}".strip()

    def parse(self, kind: type[T], *keys: str) -> T:
        """The body, or the part that `keys` lead to. Call it while `blamed`."""
        body = reduce(getitem, keys, self.body)
        for _ in range(_MOST_BOOLEANS):
            try:
                return msgspec.convert(body, kind, strict=False)
            except msgspec.ValidationError as error:
                mistake = explained(error, body, kind, keys)
                # kubectl takes yes and no for a boolean. They cannot be replaced beforehand, since a label may be one.
                if not str(error).startswith("Expected `bool"):
                    break
                switched = _with_boolean(body, mistake.trail[len(keys) :])
                if switched == body:
                    break
                body = switched
        raise mistake

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Bad input is said to be in this document, at the line of the field or the text that it names."""
        try:
            yield
        except BadInput as error:
            trail = error.trail if isinstance(error, Mistake) else ()
            raise self.wrong(str(error), trail) from error

    def wrong(self, cause_and_fix: str, trail: Trail = ()) -> BadInput:
        """The line is that of the value which the cause quotes, if there is one beneath the trail."""
        quoted = re.findall(r"'([^']+)'| is (-\S+);", cause_and_fix.partition("; ")[0] + ";")
        line = line_of(self.text, self.line, (*self.trail, *trail), ["".join(each) for each in quoted])
        return BadInput(": ".join(filter(None, (f"{self.file}:{line}", self.title, cause_and_fix))))

    def parts(self, key: str) -> Iterator["Document"]:
        """The objects in one of its fields."""
        return _flatten(self, self.body.get(key, []), (*self.trail, key))


ByKind = Mapping[str, Sequence[Document]]


def _with_boolean(value: Any, trail: Trail) -> Any:
    """A copy in which the yes or no at the trail is spelt as msgspec reads it."""
    if not trail:
        return _BOOLEANS.get(value.lower(), value) if isinstance(value, str) else value
    copy = value.copy()
    copy[trail[0]] = _with_boolean(value[trail[0]], trail[1:])
    return copy


def read_documents(paths: Sequence[str], plain: Plain = as_text) -> Iterator[Document]:
    for path in (file for each in paths for file in _files(each)):
        name, text = name_of(path), read_text(path)
        for line, value, repeated in read_values(name, text, plain):
            notes = tuple(f"{name}:{at} gives {key} again, and the last one counts." for at, key in repeated)
            yield from _flatten(Document({}, name, text, line, notes=notes), value, ())


def _files(path: str) -> list[str]:
    if path == STDIN or not os.path.isdir(path):  # noqa: PTH112 (Path raises for a name that cannot be one)
        return [path]
    if Path(path, "Chart.yaml").exists():
        raise BadInput(f"{path} is a Helm chart; render it, as in `helm template {path} | trimtab plan -f -`")
    found = [
        str(file)
        for file in sorted(Path(path).rglob("*"))
        if file.is_file()
        and file.name.lower().removesuffix(".gz").endswith(_SUFFIXES)
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not found:
        raise BadInput(f"{path} holds no YAML or JSON file; name another folder")
    return found


def _flatten(outer: Document, value: Any, trail: Trail, implied: dict[str, Any] | None = None) -> Iterator[Document]:
    if isinstance(value, list):
        for index, each in enumerate(value):
            yield from _flatten(outer, each, (*trail, index), implied)
    elif not isinstance(value, dict):
        fix = "give YAML or JSON"
        if re.search(r"[,;\t]|^NAME\b", str(value)[:200]):
            fix = "a price table goes in --prices, and kubectl and aws need JSON or YAML output"
        raise replace(outer, body={}, trail=trail).wrong(f"this is plain text, not an object; {fix}")
    elif _is_list(value):
        # The API server leaves the kind off the items of a PodList.
        implied = {"kind": str(value["kind"]).removesuffix("List"), "apiVersion": value.get("apiVersion", "")}
        yield from _flatten(outer, value.get("items", []), (*trail, "items"), implied)
    else:
        yield Document(implied | value if implied else value, outer.file, outer.text, outer.line, trail, outer.notes)


def _is_list(body: dict[str, Any]) -> bool:
    """A custom kind's name may end in List too, but it has a spec."""
    kind = str(body.get("kind", ""))
    return kind == "List" or (kind.endswith("List") and "spec" not in body)
