import pytest

from tests.builders import NOW
from tests.schemas import schema_of
from trimtab.kube.checks.controls import check_pauses, check_priorities
from trimtab.model.controls import Controls, Pause, Priorities
from trimtab.model.finding import Check, Code, Finding
from trimtab.report.doctor import doctor_text


def test_the_schema_lists_every_code():
    schema = schema_of("doctor")
    assert schema["properties"]["findings"]["items"]["properties"]["code"]["enum"] == [code.name for code in Code]


def test_errors_come_first_and_names_cannot_forge_a_line():
    pauses = Pause("up", "gpu\nerror[X]", reason="a bad driver " * 7), Pause("down", until=NOW - 1)
    warnings = check_pauses(Controls(pauses=pauses), NOW, ["--namespace=ops"])
    error = Finding("error", Code.GroupSkipped, "group a", "it has no type", "set one")
    checks = [Check("Pauses", "", tuple(warnings)), Check("Groups", "1 of 2", (error,)), Check("Tags", skipped=True)]
    assert doctor_text(checks, []).splitlines() == [
        "error[GroupSkipped]: group a",
        "  it has no type",
        "  fix: set one",
        "",
        r"warning[Paused]: group gpu\nerror[X]",
        "  scale-up is paused until it is resumed (a bad driver a bad driver a bad driver",
        "  a bad driver a bad driver a bad driver a bad driver )",
        "  fix: when its cause has passed, end the pause",
        r"    trimtab resume $'\x67\x70\x75\x0a\x65\x72\x72\x6f\x72\x5b\x58\x5d' \ "[:-1],
        "      --direction=up --namespace=ops",
        "",
        "warning  Pauses",
        "error    Groups  1 of 2",
        "skipped  Tags",
        "",
        "1 error, 1 warning.",
    ]


@pytest.mark.parametrize(
    ("found", "severities"),
    [(None, ["warning"]), (Priorities("a", fault="it is wrong; mend it"), ["error"]), (Priorities("a"), [])],
)
def test_the_priority_config_map(found, severities):
    assert [each.severity for each in check_priorities(found, "kube-system")] == severities
