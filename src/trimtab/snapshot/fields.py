"""The stored name and the default of each field of the model.

A field goes by its name in camel case unless `RENAMED` says otherwise, and no class name is written. So classes can be
renamed and moved freely, and a new field is saved without being asked for.
"""

import re
from functools import cache
from typing import Any, NamedTuple, get_type_hints

import msgspec

from trimtab.model.pod import Shape

RENAMED: dict[str, str] = {}
"""The stored name of a field (`Class.field`) or of a kind (`Class`) that has been renamed since it was published."""
DERIVED = {f"{Shape.__name__}.{name}" for name in ("matched", "repelled_by", "storage", "claims")}
"""The fields that are worked out for each plan, and so are not stored."""
REQUIRED = msgspec.NODEFAULT


class Field(NamedTuple):
    name: str
    stored: str
    hint: Any
    default: Any


def stored_name(path: str) -> str:
    name = re.sub(r"_(.)", lambda match: match[1].upper(), path.rpartition(".")[2])
    return RENAMED.get(path, name[0].lower() + name[1:])


def is_record(hint: Any) -> bool:
    return isinstance(hint, type) and (issubclass(hint, msgspec.Struct) or hasattr(hint, "_fields"))


@cache
def fields_of(record: Any) -> tuple[Field, ...]:
    hints = get_type_hints(record)
    if issubclass(record, msgspec.Struct):
        declared = msgspec.structs.fields(record)
        defaults = {f.name: f.default if f.default_factory is REQUIRED else f.default_factory() for f in declared}
    else:
        defaults = {name: record._field_defaults.get(name, REQUIRED) for name in record._fields}
    paths = {name: f"{record.__name__}.{name}" for name in defaults}
    return tuple(Field(n, stored_name(path), hints[n], defaults[n]) for n, path in paths.items() if path not in DERIVED)
