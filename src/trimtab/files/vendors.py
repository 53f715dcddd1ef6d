"""The file of `--accelerators`: vendor rows to lay over the bundled ones."""

import msgspec
import yaml

from trimtab.accelerators.vendors import Vendors, bundled_vendors, vendors_with
from trimtab.files.text import read_text
from trimtab.model.errors import BadInput


def read_vendors(path: str) -> Vendors:
    """The bundled rows alone, if the path is empty."""
    if not path:
        return bundled_vendors()
    try:
        # Not `read_documents`, which makes every scalar text: a DRA attribute keeps the type it is written in.
        documents = [each for each in yaml.safe_load_all(read_text(path)) if each is not None]
        if not documents:
            raise BadInput(f"{path} is empty; docs/accelerators.md shows a file to start from")
        return vendors_with(documents)
    except msgspec.ValidationError as error:
        raise BadInput(f"{path}: {error}; docs/accelerators.md describes the fields") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{path}:{mark.line + 1}" if mark else path
        raise BadInput(f"{where}: {getattr(error, 'problem', error)}; this must be valid YAML or JSON") from error
