"""What `trimtab.providers` promises is kept for ever. A line here may be added to, and never changed."""

import inspect
import subprocess
import sys

import pytest

from tests.builders import ROOT
from trimtab import providers
from trimtab.providers import BadInput, Provider

SIGNATURES = {
    providers.check_provider: "provider group * wait=",
    providers.node_group: "name * size max_size min_size= instances= resources= labels= taints= hourly_price= failure=",
    providers.Settings: "* cloud_config= node_group_auto_discovery= nodes= before_write=",
    Provider.list_groups: "self",
    Provider.resize: "self group expected size",
    Provider.terminate: "self group instance force=",
    Provider.close: "self",
}


def test_the_names_are_these_and_each_is_documented():
    names = "BadInput Instance Listing NodeGroup Provider Refused Settings TryLater Unreachable"
    assert providers.__all__ == [*names.split(), "check_provider", "node_group"]
    assert all(f"`{name}" in (ROOT / "docs/reference/plugins.md").read_text() for name in providers.__all__)
    assert [name for name in vars(Provider) if name[0] != "_"] == ["list_groups", "resize", "terminate", "close"]


@pytest.mark.parametrize("public", SIGNATURES, ids=lambda each: each.__name__)
def test_the_signature_stands(public):
    words = []
    for name, each in inspect.signature(public).parameters.items():
        words += ["*"] * (each.kind is each.KEYWORD_ONLY and "*" not in words)
        words.append(name + "=" * (each.default is not each.empty))
    assert " ".join(words) == SIGNATURES[public]


def test_the_values_are_made_by_these_keywords():
    instance = providers.Instance(id="a", provider_id="x://a", leaving=True)
    group = providers.node_group("g", size=1, max_size=2, instances=[instance], taints=["a:NoExecute"], failure="full")
    assert providers.Listing(groups=(group,), unread=(("h", "down"),)).groups[0].failure.message == "full"
    with pytest.raises(BadInput, match="not a taint"):
        providers.node_group("g", size=0, max_size=1, taints=["a=b"])


def test_neither_it_nor_the_choice_of_a_provider_imports_a_clouds_client():
    probe = "import sys, trimtab.providers, trimtab.cli.wiring.cloud; print({'boto3', 'grpc'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True).stdout == "set()\n"
