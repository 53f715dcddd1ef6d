"""What `doctor` and `explain` say of a group that its provider describes."""

from tests.builders import GPU, NOW, node
from tests.doctor.test_fleet import surveyed
from tests.explain.cases import explain
from trimtab.accelerators.vendors import bundled_vendors
from trimtab.cloud.described import complete_group
from trimtab.cloud.prices import PriceList
from trimtab.model.policy import Policy
from trimtab.plan.checks.templates import check_templates
from trimtab.providers import Instance, node_group

STATED = {"resources": {"cpu": 8, "memory": "14Gi", "pods": 50}, "labels": {"team": "ml"}, "max_size": 3}


def test_explain_names_the_provider_as_the_source_of_each_value():
    made = node_group("metal", size=0, taints=[f"{GPU}:NoSchedule"], **STATED | {"resources": {"cpu": 8, GPU: 1}})
    made = complete_group(made, bundled_vendors(), PriceList())
    assert {each["source"] for each in explain("group", "metal", [made])["template"]["values"]} == {"provider"}


def test_doctor_points_to_the_provider_for_a_template_that_is_wrong():
    made = node_group("metal", size=1, instances=[Instance("n", "id:n")], **STATED)
    real = node("n", "m5.xlarge", labels={"team": "web"}, taints=[{"key": "team", "effect": "NoSchedule"}])
    findings = list(check_templates(*surveyed(made, real), Policy(), NOW, lambda *_: ""))
    assert "cpu 3920m (provider: 8)" in findings[0].message
    assert [each.fix for each in findings] == ["correct the template that its provider sends"] * 3
