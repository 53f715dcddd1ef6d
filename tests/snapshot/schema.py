"""The snapshot's JSON Schema as the model implies it, and what a difference from the published one would break.

`python -m tests.snapshot.schema` publishes it, unless stored snapshots would suffer.
"""

import itertools
import json
import sys
from collections.abc import Mapping
from enum import Enum
from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_origin

from tests.builders import ROOT
from trimtab.model.frozen import FrozenMap
from trimtab.model.policy import Policy
from trimtab.model.reasons import Reason
from trimtab.snapshot.fields import REQUIRED, fields_of, is_record
from trimtab.snapshot.format import HEADER, File
from trimtab.snapshot.forms import StoredReason, form_of

PUBLISHED = ROOT / "docs/snapshot.schema.json"
_SCALARS = {str: "string", int: "integer", bool: "boolean", float: ["number", "boolean", "string"], Any: "string"}


def implied(root=File):
    records = {}

    def record(kind):
        fields, plain = fields_of(kind), lambda value: json.loads(json.dumps(value))
        properties = {f.stored: shape(f.hint) for f in fields}
        for f in (f for f in fields if f.default is not REQUIRED and kind is not Policy):
            properties[f.stored] |= {"default": plain(form_of(f.hint).write(f.default))}
        required = [f.stored for f in fields if f.default is REQUIRED]
        return {"type": "object", "required": required, "properties": properties}

    def row(parts):
        return {"type": "array", "prefixItems": [shape(each) for each in parts]}

    def shape(hint):
        hint = StoredReason if hint is Reason else hint
        origin, parts = get_origin(hint), get_args(hint)
        if is_record(hint):
            if hint.__name__ not in records:
                records[hint.__name__] = record(hint)
            return {"$ref": f"#/$defs/{hint.__name__}"}
        if hint in _SCALARS:
            return {"type": _SCALARS[hint]}
        if origin is Annotated:
            return shape(parts[0])
        if origin is Literal or (not origin and issubclass(hint, Enum)):
            return {"enum": list(parts) or [each.value for each in hint]}
        if NoneType in parts:
            return {"anyOf": [shape(parts[0]), {"type": "null"}]}
        if origin is FrozenMap or (issubclass(origin, Mapping) and parts[0] is str):
            return {"type": "object", "additionalProperties": shape(parts[-1])}
        if issubclass(origin, Mapping):
            return {"type": "array", "items": row(parts)}
        return row(parts) if origin is tuple and ... not in parts else {"type": "array", "items": shape(parts[0])}

    top = record(root)
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "trimtab snapshot",
        "description": "Times are seconds since 1970. CPU is in thousandths, and other resources in whole units.",
        "type": "object",
        "required": [*HEADER, *top["required"]],
        "properties": {key: {"const": value} for key, value in HEADER.items()} | top["properties"],
        "$defs": dict(sorted(records.items())),
    }


def breaks(published, current):
    """How files written under the first schema would be misread under the second. Names of classes do not count."""
    seen = set()

    def compare(old, new, path):
        if "default" in old and old["default"] != new.get("default", REQUIRED):
            yield f"{path} no longer defaults to {json.dumps(old['default'])}"
        if "$ref" in old and "$ref" in new:
            if (names := (old["$ref"].rpartition("/")[2], new["$ref"].rpartition("/")[2])) not in seen:
                seen.add(names)
                yield from compare(published["$defs"][names[0]], current["$defs"][names[1]], path)
        elif old.get("type") != new.get("type") or old.keys() - {"default"} != new.keys() - {"default"}:
            yield f"{path} has another type"
        elif lost := [each for each in old.get("enum", ()) if each not in new["enum"]]:
            yield f"{path} no longer takes {lost[0]!r}"
        else:
            yield from (
                f"{path}.{name} is now required" for name in set(new.get("required", ())) - {*old.get("required", ())}
            )
            yield from (found for step, pair in parts(old, new) for found in within(pair, path + step))

    def within(pair, path):
        return compare(*pair, path) if all(pair) else [f"{path} is gone" if pair[0] else f"{path} is new in a row"]

    def parts(old, new):
        for name, each in old.get("properties", {}).items():
            yield f".{name}", (each, new["properties"].get(name))
        for key in old.keys() & {"items", "additionalProperties"}:
            yield "[]", (old[key], new[key])
        for key in old.keys() & {"anyOf", "prefixItems"}:
            yield from (("", pair) for pair in itertools.zip_longest(old[key], new[key]))

    same_version = published["properties"]["version"] == current["properties"]["version"]
    return list(compare(published, current, "$")) if same_version else []


def _text(value, depth=0):
    """A field a line, so that a change shows well in a diff."""
    if not (isinstance(value, dict) and (depth < 2 or "properties" in value or depth == 3)):
        return json.dumps(value)
    pad = "  " * (depth + 1)
    lines = (f"{pad}{json.dumps(key)}: {_text(each, depth + 1)}" for key, each in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{pad[2:]}}}"


if __name__ == "__main__":
    if PUBLISHED.exists() and (broken := breaks(json.loads(PUBLISHED.read_text()), implied())):
        sys.exit("\n".join([*broken, "src/trimtab/snapshot/format.py says how to keep old snapshots readable."]))
    PUBLISHED.write_text(_text(implied()) + "\n")
