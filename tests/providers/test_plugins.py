"""How --cloud-provider finds a provider in another package."""

import pytest

from trimtab.cli.flags.parse import parse
from trimtab.cli.flags.tables import COMMANDS
from trimtab.cli.wiring.cloud import connect_cloud
from trimtab.providers import BadInput, Unreachable


@pytest.fixture
def register(tmp_path, monkeypatch):
    def package(name, entry):
        folder = tmp_path / f"{name}-1.dist-info"
        folder.mkdir()
        (folder / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (folder / "entry_points.txt").write_text(f"[trimtab.providers]\n{entry}\n")
        monkeypatch.syspath_prepend(tmp_path)

    return package


def connect(name):
    return connect_cloud(parse(COMMANDS["run"], [f"--cloud-provider={name}"]))


def test_an_unknown_provider_is_answered_with_those_that_there_are(register):
    register("one", "rack = rack:Rack")
    with pytest.raises(BadInput, match="use aws, clusterapi, externalgrpc, rack, or install"):
        connect("rock")


def test_two_packages_may_not_share_a_name_and_none_takes_over_ours(register):
    register("one", "rack = one:Rack\naws = one:Aws")
    register("two", "rack = two:Rack")
    with pytest.raises(BadInput, match="both one:Rack and two:Rack"):
        connect("rack")
    with pytest.raises(BadInput, match="no node groups are named"):
        connect("aws")


def test_a_plugin_that_cannot_be_imported_is_named(register):
    register("one", "rack = absent_module:Rack")
    with pytest.raises(Unreachable, match=r"the rack provider failed .*absent_module"):
        connect("rack")
