"""Values that are refused, flags that exclude each other, and flags that are accepted and mean nothing."""

import csv
import os

import pytest

from tests.builders import DATA, needs_data
from tests.flags.cases import RUN, policy
from trimtab.cli.flags.parse import parse
from trimtab.cli.flags.tables import AS_CLUSTER_AUTOSCALER
from trimtab.cli.main import main

BAD = {
    "--scale-down-enabled=off": "true or false",
    "--max-nodes-total=-1": "0 or more",
    "--max-scale-down-parallelism=0": "1 or more",
    "--max-graceful-termination-sec=10m": "whole number",
    "--expendable-pods-priority-cutoff=1.5": "whole number",
    "--scale-down-unneeded-time=600": "like 30s",
    "--scale-down-unneeded-time=1d": "like 30s",
    "--scale-down-unneeded-time=-1m": "like 30s",
    "--leader-elect-retry-period=0s": "above zero",
    "--scale-down-gpu-utilization-threshold=50%": "from 0 to 2",
    "--scale-down-utilization-threshold=50": "from 0 to 2",
    "--memory-difference-ratio=nan": "from 0 to 1000",
    "--max-total-unready-percentage=101": "from 0 to 100",
    "--kube-client-qps=0": "from 0.01",
    "--cores-total=64": "MIN:MAX",
    "--cores-total=9:8": "MIN no more than MAX",
    "--memory-total=0:64Gi": "whole numbers",
    "--gpu-total=0:8": "TYPE:MIN:MAX",
    "--drain-priority-config=1000": "PRIORITY:SECONDS",
    "--drain-priority-config=0:10,0:20": "each priority once",
    "--drain-priority-config=0:-1": "PRIORITY:SECONDS",
    "--expander=priority,": "least-waste",
    "--expander=cheapest,priority": "cheapest",
    "--expander=random,price": "random",
    "--expander=rpc": "no expander 'rpc'; use cheapest",
    "--balancing-label=": "write a KEY",
    "--scheduler-config-file=no-such-file": "cannot read",
    "--discounts=m5.*=half": "from 0 to 100",
    "--namespace=Kube_System": "like kube-system",
    "--status-config-map-name=a/b": "lower-case",
    "--kubernetes=localhost": "write a URL",
    "--user-agent=é": "ASCII",
    "--address=:99999": "HOST:PORT",
    "--logging-format=xml": "text or json",
    "--stderrthreshold=debug": "info, warning",
    "--profiling=maybe": "true or false",
}


@pytest.fixture
def complaint(capsys):
    """Of `plan`, which takes the controller's flags, on an empty file: a value that slips through starts nothing."""

    def run(*arguments):
        code, (out, err) = main(["plan", "-f", os.devnull, *arguments]), capsys.readouterr()
        assert (code, out, err.count("\n")) == (2, "", 1)
        return err

    return run


@pytest.mark.parametrize(("flag", "fix"), BAD.items(), ids=list(BAD))
def test_a_bad_value_is_named_with_its_fix(complaint, flag, fix):
    said = complaint(flag)
    assert said.startswith(f"trimtab: {flag}: ")
    assert fix in said.removeprefix(f"trimtab: {flag}: ")


@pytest.mark.parametrize(
    "flags",
    [
        ["--balancing-label=a", "--balancing-ignore-label=b"],
        ["--drain-priority-config=0:60", "--max-graceful-termination-sec=60"],
        ["--bypassed-scheduler-names=a,b", "--allowed-scheduler-names=a"],
    ],
    ids=" ".join,
)
def test_flags_that_conflict_are_both_named(complaint, flags):
    said = complaint(*flags)
    assert all(flag.partition("=")[0] in said for flag in flags)


@pytest.mark.parametrize(
    "flags",
    [
        "--drain-priority-config=0:60 --max-graceful-termination-sec=600",
        "--bypassed-scheduler-names=a --allowed-scheduler-names=b,a",
    ],
)
def test_the_same_flags_pass_where_they_agree(flags):
    assert policy(flags) != policy("")


@pytest.mark.parametrize("flag", [each for each in RUN.flags if each.ignored], ids=lambda flag: flag.name)
def test_an_ignored_flag_is_noted_and_changes_nothing(flag):
    spelled = [f"--{flag.name}", "1"] if flag.type.name else [f"--{flag.name}=false"]
    assert parse(RUN, spelled) == parse(RUN, []) | {"ignored": (f"--{flag.name}",), "given": (flag.field,)}


@needs_data
def test_every_flag_that_is_to_be_ignored_is_accepted_as_cluster_autoscaler_spells_it():
    with (DATA.parent / "spec/flags.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["tier"] == "ignore"]
    spelled = [f"--{row['flag']}={row['default']}" for row in rows]
    spelled += [f"--{row['flag']}" for row in rows if row["type"] == "bool"]
    assert list(parse(AS_CLUSTER_AUTOSCALER, spelled)["ignored"]) == [each.partition("=")[0] for each in spelled]
