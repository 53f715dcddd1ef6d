"""CSV traces, as people save them."""

import gzip
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.builders import DATA, GPU, needs_data
from trimtab.cloud.prices import PriceList
from trimtab.files.traces.alibaba import read_node_list
from trimtab.files.traces.read import read_trace
from trimtab.model.errors import BadInput
from trimtab.model.quantity import GIB

CLEAN = "name,start,duration,cpu,memory,accelerators\na,0,5400,0.5,1.5Gi,1\nb,90,60,2,512Mi,\n"
ALIBABA = """\
name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,creation_time,deletion_time,scheduled_time
shared,4000,8192,1,250,T4|P100|T4,LS,Running,100,4000,400
unscheduled,2000,0,0,0,,BE,Pending,200,230,
"""
NODES = "sn,cpu_milli,memory_mib,gpu,model\na,8000,32768,1,T4\nb,8000,32768,1,T4\nc,4000,16384,1,A10\nd,8000,32768,0,\n"


@pytest.fixture
def read(saved):
    return lambda content: read_trace(str(saved(content)))


def test_a_row_becomes_its_pods(read):
    header = (
        "name,start,duration,end,count,cpu,memory,accelerators,resource,node_selector,tolerations,priority,evictable"
    )
    first, second = read(f"{header}\nml/a,1m,1h,2h,2,500m,2Gi,4,amd.com/gpu,team=ml zone=a|b,spot,-5,no").tasks
    assert first == second
    assert (first.pod.key, first.arrives, first.runs, first.ends) == ("ml/a", 60, 3600, 7200)
    assert first.pod.shape.demand == {"cpu": 500, "memory": 2 * GIB, "amd.com/gpu": 4, "pods": 1}
    assert list(map(str, first.pod.shape.constraints.selector)) == ["team=ml", "zone In (a, b)"]
    assert [each.key for each in first.pod.shape.constraints.tolerations] == ["amd.com/gpu", "spot"]
    assert (first.pod.priority, first.pod.safe_to_evict) == (-5, False)


SAVED = {
    "a byte order mark and CRLF": ("\ufeff" + CLEAN.replace("\n", "\r\n")).encode(),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "other usual headings": CLEAN.replace("cpu,memory,accelerators", "CPUs,Mem,GPUs"),
    "gzip": gzip.compress(CLEAN.encode()),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "a title, capitals and blank rows": "Jobs in März\n\n".encode("cp1252")
    + CLEAN.replace("name,start", "Name, START").replace("\n", "\n,,\n").encode(),
    "units": CLEAN.replace("5400", "1.5 h").replace("90,60", "1m30s,0:01:00").replace("1.5Gi", "1.5 GiB"),
    "dates": CLEAN.replace("a,0", "a,2026-03-02 09:00:00").replace("b,90", "b,2026-03-02T10:01:30+01:00"),
    "Unix times": CLEAN.replace("a,0", "a,1772442000").replace("b,90", "b,1772442090"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=list(SAVED))
def test_a_file_gives_the_same_pods_however_it_was_saved(read, content):
    assert read(content).tasks == read(CLEAN).tasks


def test_a_column_that_is_not_read_is_named(read):
    assert "disk" in read("start,duration,Disk\n0,60,1").assumptions[0]


WRONG = {
    "start,duration\n": "no pods",
    "name,duration\na,1h": ":1: the header lacks start",
    "start,duration,memory\n0,1h,16": ":2: memory is 16, which is less than a MiB; give it a unit",
    "start,duration,memory\n0,1h,512m": ":2: memory is 512m, which is less than a MiB",
    "name,start,duration\na,0,60\nTotal,0,60": ":3: this looks like a row of totals",
    "start,duration,cpu\n0,1h,lots": ":2: cpu: 'lots' is not a quantity",
    "start,duration\n0,1h\n,1h": ":3: start is ''; write seconds",
    "start,duration\n0,1:30": ":2: duration is '1:30'; write seconds, or 1h30m, or 1:30:00",
    "start,duration\n01/02/2026 09:00,1h": "a date like 2026-03-02",
    "start,duration\n2026-13-01,1h": "a date like 2026-03-02",
    "start,duration\n2026-03-02,1h\n60,1h": ":3: dates and times from the start are mixed",
    "start,duration\n1772442000000,1h": "write times in seconds",
    "start,duration\n0,-5": ":2: '-5' is no number",
    "start,duration\n0,1e30": "more than ten years off",
    "start,end\n60,30": ":2: it ends before it starts",
    "start,duration,accelerators\n0,1h,0.5": "not a whole number",
    "start,duration,accelerators,resource\n0,1h,1,H100": "'H100' is not an accelerator's resource",
    "start,duration,count\n0,1h,2000000": "limit of 1,000,000 pods",
    "start,duration,count\n0,1h,0": "is 0; raise one",
    "start,duration,evictable\n0,1h,maybe": "write true or false",
    "start,duration,priority\n0,1h,high": "write a whole number",
    "start,duration,node_selector\n0,1h,ml": "write it like team=ml",
    ALIBABA.replace("4000,400", "4000,40"): ":2: its times are out of order",
    NODES: "lists nodes; give it to -f",
    '{"kind": "Pod"}': ":1: this is no trace",
}


@pytest.mark.parametrize(("content", "message"), WRONG.items(), ids=list(WRONG.values()))
def test_a_wrong_file_gets_its_line_the_cause_and_the_fix(trimtab, saved, content, message):
    result = trimtab("simulate", saved(content))
    assert (result.code, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err


@settings(max_examples=40)
@given(st.lists(st.text("0123456789.,:-+ehmsGiB=| ", max_size=12), min_size=7, max_size=7))
def test_any_cells_give_sound_pods_or_a_message(tmp_path_factory, cells):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    for column, cell in zip(
        ("start", "duration", "end", "cpu", "memory", "node_selector", "priority"), cells, strict=True
    ):
        row = {"start": "0", "duration": "1h", column: cell}
        path.write_text("\t".join(row) + "\n" + "\t".join(row.values()))
        try:
            [task] = read_trace(str(path)).tasks
        except BadInput:
            continue
        assert 0 <= task.arrives <= task.ends and task.runs >= 0 and min(task.pod.shape.demand.values()) > 0


def test_an_alibaba_pod_runs_for_as_long_as_it_did_or_waits_for_as_long_as_it_did(read):
    trace = read(ALIBABA)
    assert [(t.arrives, t.runs, t.ends) for t in trace.tasks] == [(100, 3600, math.inf), (200, math.inf, 230)]
    assert trace.tasks[0].pod.shape.demand == {"cpu": 4000, "memory": 8 * GIB, GPU: 1, "pods": 1}
    assert trace.assumptions == ["Pods that ask for a share of a GPU get a whole one (1)."]


def test_gpu_spec_chooses_among_the_kinds_of_the_node_list(simulated, saved, tmp_path):
    (nodes := tmp_path / "nodes.csv").write_text(NODES)
    sizes = {group.name: group.max_size for group in read_node_list(str(nodes), PriceList())}
    assert sizes == {"1xT4-8c-32g": 2, "1xA10-4c-16g": 1, "8c-32g": 1}
    for spec, bought in (("T4|P100|T4", "1xT4-8c-32g"), ("A10", "1xA10-4c-16g")):
        [result] = simulated(saved(ALIBABA.replace("T4|P100|T4", spec)), "-f", nodes)["variants"]
        assert result["groups"][0]["name"] == bought


def test_gpu_spec_is_set_aside_where_groups_do_not_name_their_models(simulated, saved, groups):
    document = simulated(saved(ALIBABA), "-f", groups(l40s={"instanceTypes": ["g6e.2xlarge"]}))
    assert document["variants"][0]["acceleratorHours"] - document["variants"][0]["idleAcceleratorHours"] > 0.99
    assert any("gpu_spec" in each for each in document["assumptions"])


@needs_data
def test_the_real_alibaba_files_are_read_whole():
    tasks = read_trace(str(DATA / "traces/openb_pod_list_gpuspec33.csv")).tasks
    selective, withdrawn = (
        sum(bool(t.pod.shape.constraints.selector) for t in tasks),
        sum(t.ends < math.inf for t in tasks),
    )
    assert (len(tasks), selective, withdrawn) == (8152, 2388, 897)
    groups = read_node_list(str(DATA / "traces/openb_node_list_all_node.csv"), PriceList())
    assert sum(group.max_size for group in groups) == 1523
    assert sum(group.max_size * device.count for group in groups for device in group.machines[0].devices) == 6212
