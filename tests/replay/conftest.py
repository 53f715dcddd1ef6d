import json

import pytest
import yaml

from tests import schemas
from tests.cli.conftest import saved, trimtab  # noqa: F401
from tests.rig.browser import browser, page  # noqa: F401


@pytest.fixture
def groups(saved):  # noqa: F811
    """A file of groups, by name. A node costs a thousandth of a dollar a second unless the spec says otherwise."""

    def save(**specs):
        head = {"apiVersion": "trimtab/v1", "kind": "NodeGroup"}
        documents = (head | {"metadata": {"name": n}, "spec": {"hourlyPrice": 3.6} | s} for n, s in specs.items())
        return saved(yaml.safe_dump_all(documents))

    return save


@pytest.fixture
def simulated(trimtab):  # noqa: F811
    """The JSON result, checked against the published schema."""

    def simulate(*arguments):
        result = trimtab("simulate", "-o", "json", *arguments)
        assert result.code == 0, result.err
        return schemas.check("simulate", json.loads(result.out))

    return simulate
