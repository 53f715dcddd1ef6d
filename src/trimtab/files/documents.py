"""Paths to a flat stream of documents, each knowing where it came from."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import msgspec
import yaml

from trimtab.files.text import STDIN, read_text
from trimtab.model.errors import BadInput

T = TypeVar("T")

_SUFFIXES = (".json", ".yaml", ".yml")
_MOST_DEPTH = 100
_MOST_ALIASED = 1_000_000
"""Values that aliases may add to a file. A few lines of nested aliases can stand for billions."""


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Leaves scalars as text, so that the field decides: a label of 1.10 or `no` stays as it was typed."""

    yaml_implicit_resolvers: ClassVar[dict[str, list[Any]]] = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


@dataclass(frozen=True)
class Document:
    source: str
    body: dict[str, Any]

    @property
    def kind(self) -> str:
        return str(self.body.get("kind", ""))

    @property
    def api_group(self) -> str:
        return str(self.body.get("apiVersion", "")).rpartition("/")[0]

    def __str__(self) -> str:
        metadata = self.body.get("metadata")
        name = metadata.get("name", "") if isinstance(metadata, dict) else ""
        return f"{self.source}: {self.kind} {name}".rstrip()

    def parse(self, kind: type[T]) -> T:
        try:
            return msgspec.convert(self.body, kind, strict=False)
        except msgspec.ValidationError as error:
            raise BadInput(f"{error}; correct that field") from error


def read_documents(paths: Sequence[str]) -> Iterator[Document]:
    for path in (file for each in paths for file in _files(each)):
        name, text = "stdin" if path == STDIN else path, read_text(path)
        budget = [len(text) + _MOST_ALIASED]
        for line, value in _values(name, text):
            if value is not None:
                yield from _flatten(f"{name}:{line}", _tidy(value, budget, 0, name))


def _files(path: str) -> list[str]:
    if path == STDIN or not Path(path).is_dir():
        return [path]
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


def _values(name: str, text: str) -> list[tuple[int, Any]]:
    """Each top-level value, and its line."""
    if text.lstrip().startswith(("{", "[")):
        try:
            return list(_json_values(text))
        except (ValueError, RecursionError):
            pass  # YAML's flow style starts the same way, and its parser reports the line too.
    try:
        loader, values = _Loader(text), []
        while loader.check_node():
            node = loader.get_node()
            values.append((node.start_mark.line + 1, loader.construct_document(node)))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{name}:{mark.line + 1}" if mark else name
        raise BadInput(f"{where}: {getattr(error, 'problem', error)}; this must be valid YAML or JSON") from error
    return values


def _json_values(text: str) -> Iterator[tuple[int, Any]]:
    decoder, word = json.JSONDecoder(parse_int=str, parse_float=str), re.compile(r"\S")
    line, start, end = 1, 0, 0
    while found := word.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        value, end = decoder.raw_decode(text, start)
        yield line, value


def _tidy(value: Any, budget: list[int], depth: int, name: str) -> Any:
    """Without nulls, which Kubernetes reads as absent."""
    budget[0] -= len(value) if isinstance(value, dict | list) else 0
    if budget[0] < 0 or depth > _MOST_DEPTH:
        raise BadInput(f"{name} nests or repeats itself beyond reason; write its aliases out")
    if isinstance(value, dict):
        items = value.items()
        return {k: v if type(v) is str else _tidy(v, budget, depth + 1, name) for k, v in items if v is not None}
    if isinstance(value, list):
        return [_tidy(each, budget, depth + 1, name) for each in value if each is not None]
    return str(value).lower() if isinstance(value, bool) else value


def _flatten(source: str, value: Any) -> Iterator[Document]:
    if isinstance(value, list):
        for each in value:
            yield from _flatten(source, each)
    elif not isinstance(value, dict):
        raise BadInput(f"{source}: this is plain text, not an object; -f takes Kubernetes YAML or JSON")
    elif (kind := str(value.get("kind", ""))).endswith("List") and isinstance(value.get("items", []), list):
        # The API server leaves the kind off the items of a PodList.
        implied = {"kind": kind.removesuffix("List"), "apiVersion": value.get("apiVersion", "")}
        for item in value.get("items", []):
            yield from _flatten(source, implied | item if isinstance(item, dict) else item)
    else:
        yield Document(source, value)
