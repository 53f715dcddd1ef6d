"""The instance types to fall back on when EC2 cannot be asked: a header line, then one JSON line each."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import msgspec

from trimtab.cloud.aws.instance_types import InstanceType
from trimtab.model.errors import BadInput, Refused

BUNDLED = Path(__file__).with_name("catalog.jsonl")

Catalog = Mapping[str, InstanceType]


class _Header(msgspec.Struct):
    kind: Literal["InstanceCatalog"]
    version: Literal[1]


def read_catalog(path: Path) -> dict[str, InstanceType]:
    try:
        header, _, rest = path.read_text(encoding="utf-8-sig").lstrip().partition("\n")
        msgspec.json.decode(header, type=_Header)
        return {kind.name: kind for kind in msgspec.json.Decoder(InstanceType).decode_lines(rest)}
    except OSError as error:
        raise BadInput(f"cannot read the catalog {path}: {error.strerror}; check --catalog") from error
    except (msgspec.DecodeError, UnicodeError) as error:
        raise BadInput(
            f"{path} is not an instance catalog ({error}); make one with `trimtab catalog --refresh --catalog FILE`"
        ) from error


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
