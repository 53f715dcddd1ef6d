import json
from dataclasses import dataclass

import pytest
import yaml

from tests import schemas
from trimtab.cli.main import main


@dataclass
class Result:
    code: int
    out: str
    err: str


@pytest.fixture
def trimtab(capsys):
    def run(*arguments):
        return Result(main([str(each) for each in arguments]), *capsys.readouterr())

    return run


@pytest.fixture
def saved(tmp_path):
    """Writes text, bytes or YAML documents to a new file."""

    def save(*content):
        path = tmp_path / f"file-{len(list(tmp_path.iterdir()))}.yaml"
        data = content[0] if isinstance(content[0], str | bytes) else yaml.safe_dump_all(content)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    return save


@pytest.fixture
def refused(trimtab):
    """The one line with which `plan` refuses its input."""

    def plan(*arguments):
        result = trimtab("plan", *arguments)
        assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
        return result.err

    return plan


@pytest.fixture
def planned(trimtab):
    """The JSON plan, checked against the published schema."""

    def plan(*arguments):
        result = trimtab("plan", "-o", "json", *arguments)
        assert (result.code, result.err) == (0, "")
        document = json.loads(result.out)
        schemas.check("plan", document | {"groups": document["groups"][:20]})
        return document

    return plan
