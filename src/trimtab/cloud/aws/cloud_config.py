"""The --cloud-config file: endpoint overrides, in Cluster Autoscaler's INI format."""

import configparser
from pathlib import Path

from msgspec import Struct

from trimtab.model.errors import BadInput


class Override(Struct, frozen=True):
    url: str
    signing_region: str


def read_overrides(path: str) -> dict[tuple[str, str], Override]:
    """By service and region."""
    parser = configparser.ConfigParser(interpolation=None, allow_no_value=True, inline_comment_prefixes=("#", ";"))
    try:
        # Indentation means nothing in this format, but configparser would take it for a continued value.
        parser.read_file((line.strip() for line in Path(path).read_text("utf-8-sig").splitlines()), path)
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}; check --cloud-config") from error
    except (configparser.Error, UnicodeError) as error:
        raise BadInput(f"{path} is not an INI file ({error}); fix it or drop --cloud-config") from error
    overrides = {}
    for name in parser.sections():
        if not name.lower().startswith("serviceoverride"):
            continue
        values = []
        for key in ("Service", "Region", "URL", "SigningRegion"):
            values.append((parser[name].get(key) or "").strip('" '))
            if not values[-1]:
                raise BadInput(f"{path}: [{name}] has no {key}; add it")
        service, region, url, signing_region = values
        if (service, region) in overrides:
            raise BadInput(f"{path}: {service} in {region} is overridden twice; keep one section")
        overrides[service, region] = Override(url, signing_region)
    return overrides
