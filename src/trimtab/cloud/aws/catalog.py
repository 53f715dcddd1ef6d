"""The instance types to fall back on when EC2 cannot be asked: a header line, then one JSON line each."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import msgspec

from trimtab.cloud.aws.instance_types import InstanceType
from trimtab.model.errors import BadInput, Refused

BUNDLED = Path(__file__).with_name("catalog.jsonl")
_MOST_BYTES = 64 << 20

Catalog = Mapping[str, InstanceType]


class _Header(msgspec.Struct):
    kind: Literal["InstanceCatalog"]
    version: Literal[1]


def read_catalog(path: Path) -> dict[str, InstanceType]:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES)
    except OSError as error:
        raise BadInput(f"cannot read the catalog {path}: {error.strerror}; check --catalog") from error
    if len(data) == _MOST_BYTES:
        raise BadInput(f"{path} holds more than the limit of {_MOST_BYTES >> 20} MiB for a catalog; check --catalog")
    lines = data.decode(json.detect_encoding(data), "replace").splitlines()
    catalog, decoder = {}, msgspec.json.Decoder(InstanceType, strict=False)
    numbered = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    number, header = numbered[0] if numbered else (1, "")
    try:
        msgspec.json.decode(header, type=_Header, strict=False)
        for number, line in numbered[1:]:  # noqa: B007 (the error names it)
            kind = decoder.decode(line)
            catalog[kind.name] = kind
    except (msgspec.DecodeError, RecursionError) as error:
        fix = "make one with `trimtab catalog --refresh --catalog FILE`"
        raise BadInput(f"{path}:{number}: this is not an instance catalog ({error}); {fix}") from error
    return catalog


def load_catalog(extra: str = "") -> Catalog:
    """The bundled types, and on top of them those in the file `extra`."""
    return read_catalog(BUNDLED) | (read_catalog(Path(extra)) if extra else {})


def write_catalog(path: Path, catalog: Catalog) -> None:
    lines = [_Header("InstanceCatalog", 1), *(catalog[name] for name in sorted(catalog))]
    draft = path.with_name(f".{path.name}.new")
    try:
        draft.write_bytes(msgspec.json.Encoder().encode_lines(lines))
        draft.replace(path)
    except OSError as error:
        raise Refused(f"cannot write {path}: {error.strerror}; name another file with --catalog") from error
