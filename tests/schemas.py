"""The published JSON Schemas of the commands' output."""

import json
from functools import cache

import jsonschema

from tests.builders import ROOT

COMMANDS = "plan", "explain", "simulate", "doctor"


@cache
def schema_of(command):
    return json.loads((ROOT / f"docs/{command}.schema.json").read_text())


def check(command, document):
    """Stricter than the schema, which leaves room for later releases: it must declare each of the document's fields."""
    schema = schema_of(command)
    jsonschema.Draft202012Validator(schema).validate(document)
    undeclared = set(_undeclared(document, schema, schema))
    assert not undeclared, f"add {undeclared} to {command}.schema.json"
    return document


def resolved(part, schema):
    """With what its $ref stands for."""
    if "$ref" not in part:
        return part
    target = resolved(schema["$defs"][part["$ref"].removeprefix("#/$defs/")], schema)
    return target | part | {"properties": target.get("properties", {}) | part.get("properties", {})}


def _undeclared(value, part, schema):
    part = resolved(part, schema)
    if isinstance(value, list):
        for each in value:
            yield from _undeclared(each, part["items"], schema)
    elif isinstance(value, dict) and "additionalProperties" not in part:
        for name, each in value.items():
            yield from _undeclared(each, part["properties"][name], schema) if name in part["properties"] else [name]
