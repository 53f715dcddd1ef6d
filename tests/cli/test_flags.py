import csv

import pytest

from tests.builders import DATA, ROOT, needs_data
from trimtab.cli.flags.flag import policy_from
from trimtab.cli.flags.help import reference
from trimtab.cli.flags.parse import parse
from trimtab.cli.flags.tables import AS_CLUSTER_AUTOSCALER, COMMANDS
from trimtab.model.policy import Policy

RUN = COMMANDS["run"]


@pytest.mark.parametrize(
    ("arguments", "field", "value"),
    [
        ("--scale-down-enabled=false", "scale_down_enabled", False),
        ("--balance-similar-node-groups --v=1", "balance_similar_node_groups", True),
        ("-v=4", "v", 4),
        ("-v 4", "v", 4),
        ("--v=4", "v", 4),
        ("--scan-interval 1h30m", "scan_interval", 5400),
        ("--scan_interval=1s --scan-interval=2s", "scan_interval", 2),
        ("--expendable-pods-priority-cutoff -20", "expendable_pods_priority_cutoff", -20),
        ("--nodes=0:1:a --nodes 1:2:b:c", "nodes", ("0:1:a", "1:2:b:c")),
        ("--node-group-auto-discovery=asg:tag=a=b,c", "node_group_auto_discovery", ("asg:tag=a=b,c",)),
        ("--expander=most-pods,random", "expander", ("most-pods", "random")),
        ("--address=[::1]:80", "address", ("::1", 80)),
        ("--stderrthreshold=WARNING", "stderrthreshold", "warning"),
        ("--stderrthreshold=2", "stderrthreshold", "error"),
    ],
)
def test_go_spellings(arguments, field, value):
    assert parse(RUN, arguments.split())[field] == value


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("run --scan-intervall=1s", "did you mean --scan-interval?"),
        ("run --scan-interval", "needs a value"),
        ("run --leader-elect false", "unexpected argument 'false'"),
        ("run --cloud-provider=gce", "use aws"),
        ("run --address=8085", "HOST:PORT"),
        ("run --", "unknown flag"),
        ("plan -f no-such-file", "cannot read no-such-file"),
        ("plan -fail-on-unplace", "did you mean --fail-on-unplaced?"),
        (f"plan -f {ROOT}/examples --nodes=3:1:g", "MIN:MAX:NAME"),
        (f"plan -f {ROOT}/examples --node-group-auto-discovery=tag=a", "asg:tag="),
        ("pln", "did you mean plan?"),
    ],
)
def test_bad_usage_gives_one_line(trimtab, arguments, said):
    result = trimtab(*arguments.split())
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert said in result.err


def test_every_setting_has_a_flag():
    assert set(Policy.__struct_fields__) <= {flag.field for flag in RUN.flags}
    assert policy_from(parse(RUN, ["--max-nodes-total=3"])) == Policy(max_nodes_total=3)


@needs_data
def test_flags_have_cluster_autoscalers_names_and_defaults():
    with (DATA.parent / "spec/flags.tsv").open() as file:
        theirs = {row["flag"]: row for row in csv.DictReader(file, delimiter="\t")}
    ours = {flag.name: flag for flag in RUN.flags if not flag.own}
    assert ours.keys() == theirs.keys()
    assert all(ours[name].ignored for name, row in theirs.items() if row["tier"] == "ignore")
    assert all((row["type"] == "bool") == (not ours[name].type.name) for name, row in theirs.items())
    differing = [
        name
        for name, flag in ours.items()
        if theirs[name]["default"]
        and not flag.ignored
        and flag.type.parse(theirs[name]["default"].replace("gce", "aws")) != AS_CLUSTER_AUTOSCALER.default(flag)
    ]
    assert differing == []


@pytest.mark.parametrize("command", COMMANDS.values(), ids=list(COMMANDS))
def test_help_names_every_flag(trimtab, command):
    out = trimtab(command.name, "--help").out
    assert command.summary in out
    assert all(f"-{flag.name}" in out for flag in command.listed)


def test_the_reference_page_is_current():
    assert (ROOT / "docs/reference/flags.md").read_text() == reference() + "\n", "run `make docs`"
