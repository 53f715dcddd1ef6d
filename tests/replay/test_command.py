"""`trimtab simulate`: its flags, its table and its progress."""

import io
import re
import shlex
import sys

import pytest

from tests.builders import ROOT
from trimtab.files.groups.gather import PROMISED_NODES

JOB = "start,duration,accelerators\n0,1h,1"
GPU = {"instanceTypes": ["g6e.xlarge"]}


def test_a_variant_has_the_baselines_flags_but_for_its_own(simulated, saved, groups, monkeypatch):
    monkeypatch.setenv("TRIMTAB_PRICES", str(saved("instance_type,usd_per_hour\ng6e.xlarge,36")))
    prices, unpriced = saved("instance_type,usd_per_hour\ng6e.xlarge,3.6"), groups(gpu=GPU | {"hourlyPrice": None})
    document = simulated(
        *(saved(JOB), "-f", unpriced, f"--prices={prices}", "--scale-down-unneeded-time=100s"),
        *("--compare", "slow boot: --boot-delay 160s", "--compare=--scale-down-unneeded-time=10m"),
        f"--compare=dear: -f {groups(other=GPU | {'hourlyPrice': 7.2})}",
    )
    costs = {each["name"]: each["cost"] for each in document["variants"]}
    assert costs == {"baseline": 3.815, "slow boot": 3.915, "variant 2": 4.315, "dear": 7.63}


def test_variants_that_do_not_fit_the_terminal_go_below(trimtab, saved, groups, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    compared = [f"--compare=--scale-down-unneeded-time={minutes}m" for minutes in range(11, 15)]
    out = trimtab("simulate", saved(JOB), "-f", groups(gpu=GPU), *compared).out
    assert max(map(len, out.splitlines())) <= 80 and out.count("\nCost ") == 2 and "$4.55 +5.6%" in out


def test_with_no_groups_each_pods_cheapest_type_stands_as_one(simulated, monkeypatch):
    trace = "start,duration,accelerators,node_selector\n0,1h,1,nvidia.com/gpu.product=NVIDIA-L40S"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(trace.encode())))
    document = simulated("-")
    [result] = document["variants"]
    assert (result["podsNeverRun"], result["estimated"]) == (0, True)
    assert "stands as one: g6e.xlarge." in document["assumptions"][0]


def test_groups_from_a_pipe_serve_every_variant(simulated, saved, groups, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(groups(gpu=GPU).read_bytes())))
    document = simulated(saved(JOB), "-f", "-", "--compare=--boot-delay=160s")
    assert [each["cost"] for each in document["variants"]] == [4.315, 4.415]


def test_a_snapshot_gives_its_groups_and_none_of_its_pods(simulated, saved):
    snapshot = ROOT / "tests/fixtures/snapshot-v1.json"
    document = simulated(saved("start,duration,cpu\n0,1h,1"), "-f", snapshot, "--compare=--scale-down-unneeded-time=2h")
    baseline, kept = document["variants"]
    assert baseline["peakNodes"] == 1 and f'"{baseline["groups"][0]["name"]}"' in snapshot.read_text()
    assert baseline["nodeHours"] < 3 < kept["nodeHours"] and "left out" in document["assumptions"][0]


def test_a_size_in_a_file_promises_a_replay_no_nodes(simulated, saved, groups):
    document = simulated(saved(JOB), "-f", groups(gpu=GPU | {"size": 3}))
    assert document["variants"][0]["peakNodes"] == 1
    assert PROMISED_NODES not in document["assumptions"]


def test_the_cheapest_type_comes_with_its_caveats(simulated, saved):
    assert any("which is arm64" in each for each in simulated(saved("start,duration,cpu\n0,1m,1"))["assumptions"])


def test_leaving_work_undone_is_not_shown_as_a_saving(trimtab, saved, groups, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    flags = "--compare=tight: --cores-total=0:1", "--compare=--scale-down-unneeded-time=0"
    out = trimtab("simulate", saved(JOB), "-f", groups(gpu=GPU), *flags).out
    assert re.findall(r"\[(3\d)m-", out.split("\nCost")[1].split("\n")[0]) == ["33", "32"]
    assert "tight runs 1 pod fewer than the baseline" in out


def test_names_cannot_move_the_cursor(trimtab, saved, groups):
    trace = saved("name,start,duration,accelerators\na\x1b[2Jb,0,1h,2")
    result = trimtab("simulate", trace, "-f", groups(gpu=GPU), "--compare=c\x1b[2J: --boot-delay=1s")
    assert "a\\x1b[2Jb" in result.out and "\x1b" not in result.out + result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "name one trace"),
        ("absent.csv", "cannot read absent.csv"),
        ("t.csv --compare=eager", "it needs flags; write it like"),
        ("t.csv --compare=--scale-down-uneeded-time=1m", "did you mean --scale-down-unneeded-time?"),
        ("t.csv '--compare=-f \"a'", "No closing quotation"),
        ("t.csv '--compare=baseline: --consolidate'", "the name baseline is taken"),
        ("t.csv --compare=--html=x", "give it outside --compare"),
        ("t.csv --html=absent/report.html", "a folder that exists"),
        ("t.csv --expander=grpc", "asks no grpc expander"),
        ("t.csv --html=t.csv", "would overwrite an input"),
        ("t.csv '--compare=-f t.csv'", "t.csv has no header row"),
    ],
)
def test_bad_usage_fails_before_any_replay(trimtab, tmp_path, monkeypatch, arguments, message):
    (tmp_path / "t.csv").write_text(JOB)
    monkeypatch.chdir(tmp_path)
    result = trimtab("simulate", *shlex.split(arguments))
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err


def test_files_whose_groups_are_all_skipped_are_not_replaced_by_the_catalog(trimtab, saved, groups):
    result = trimtab("simulate", saved(JOB), "-f", groups(gpu={"instanceTypes": ["g6e.xlrge"]}))
    assert result.code == 2 and "did you mean g6e.xlarge?" in result.err
