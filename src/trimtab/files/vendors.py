"""The file of `--accelerators`: vendor rows to lay over the bundled ones."""

import re
from typing import Any

import msgspec

from trimtab.accelerators.rows import VendorFile
from trimtab.accelerators.vendors import Vendors, bundled_vendors, vendors_with
from trimtab.files.documents import read_documents
from trimtab.files.syntax import ABSENT, as_text
from trimtab.model.errors import BadInput


def read_vendors(path: str) -> Vendors:
    """The bundled rows alone, if the path is empty."""
    if not path:
        return bundled_vendors()
    tables = []
    for document in read_documents([path], _plain):
        with document.blamed():
            tables.append(_given(msgspec.to_builtins(document.parse(VendorFile)), document.body))
    if not tables:
        raise BadInput(f"{path} is empty; docs/accelerators.md shows a file to start from")
    try:
        return vendors_with(tables)
    except msgspec.ValidationError as error:
        raise BadInput(f"{path}: {error}; docs/accelerators.md describes the fields") from error


def _plain(within: str, text: str) -> Any:
    """A DRA attribute keeps the type that it is written in, and a null takes back a label or a word."""
    if within == "attributes" and re.fullmatch(r"-?[0-9]{1,18}|true|false", text.lower()):
        return text.lower() == "true" if text.isalpha() else int(text)
    value = as_text(within, text)
    return None if value is ABSENT and within in ("labels", "words", "single", "mixed") else value


def _given(table: dict[str, Any], written: dict[str, Any]) -> dict[str, Any]:
    """Without the defaults, since a row replaces only the fields that it gives."""
    rows = zip(table["vendors"], written.get("vendors", ()), strict=True)
    return table | {"vendors": [{key: row[key] for key in given} for row, given in rows]}
