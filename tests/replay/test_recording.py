"""`run --record`, on a simulated cluster, and `simulate` on what it wrote."""

import errno
import io
import json
import math

import msgspec
import pytest
from msgspec.structs import replace

from tests.builders import GPU, ROOT, apart, daemon_set, group, node, pod
from tests.report.conftest import watch  # noqa: F401
from trimtab.files.traces import recorder
from trimtab.files.traces.read import read_trace
from trimtab.files.traces.recording import Frame
from trimtab.model.errors import BadInput
from trimtab.model.frozen import FrozenMap

COVERED = {"record"}
FIXTURE = ROOT / "tests/fixtures/recording-v1.jsonl"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trace.jsonl"


@pytest.fixture
def recording(watch, path):  # noqa: F811
    gpu = group("gpu", "g6e.xlarge", price=3.6, options=FrozenMap({"ignore_daemonsets_utilization": True}))
    return lambda: watch(f"--record={path}", groups=[gpu])


def submit(watched, name, requests=None, **details):
    watched.cluster.put(replace(pod(name, requests, **details), created=watched.world.clock.now))


def lives(path):
    return {task.pod.name: (task.arrives, task.runs, task.ends) for task in read_trace(str(path)).tasks}


def test_replaying_a_recording_gives_what_happened(recording, path, simulated):
    live = recording()
    live.cluster.add_daemon_set(daemon_set("agent", {"cpu": 1}))
    live.run(100)
    for name in "ab":
        submit(live, name, {GPU: 1})
    live.run(500)
    live.cluster.put(replace(live.cluster.pods["ns/a"], finished=True))
    live.run(200)
    live.cluster.drop_pod("ns/b")
    live.run(800)
    # It begins with the first plan, at 0.5 s. A start or an end is seen at the next scan.
    assert lives(path) == {"a": (99.5, 390, math.inf), "b": (99.5, math.inf, 800)}
    [result] = simulated(path)["variants"]
    assert (result["nodesLaunched"], result["waitSeconds"]["max"]) == (2, 105.5)
    assert result["cost"] == pytest.approx(live.world.spent, abs=0.01)
    assert [each.key for each in read_trace(str(path)).daemon_sets] == ["ns/agent"]


def test_nothing_is_kept_of_what_a_pod_runs(recording, path):
    live, secret = recording(), "hunter2"
    container = {"name": secret, "image": secret, "args": [secret], "env": [{"name": secret, "value": secret}]}
    submit(live, "a", containers=[container], labels={"a": secret}, annotations={"a": secret}, affinity=apart(a=secret))
    live.run(80)
    assert "ns/a" in path.read_text() and secret not in path.read_text()
    assert "are not replayed (1 pod has some)" in read_trace(str(path)).assumptions[0]


def test_a_pod_on_an_unmanaged_node_is_left_out(recording, path):
    live = recording()
    live.cluster.put(node("own"))
    submit(live, "a", on="own")
    submit(live, "b", {GPU: 1})
    live.run(100)
    assert list(lives(path)) == ["b"]


def test_a_crash_at_any_byte_loses_only_the_last_frame(recording, path):
    live = recording()
    for name in "ab":
        submit(live, name)
        live.run(100)
    whole = path.read_bytes()
    start = whole.rindex(b"\n", 0, whole.index(b"ns/b")) + 1
    for cut in range(start + 1, whole.index(b"\n", start)):
        path.write_bytes(whole[:cut])
        trace = read_trace(str(path))
        assert [task.pod.name for task in trace.tasks] == ["a"] and "cut short" in trace.assumptions[0]


@pytest.mark.parametrize("kept", [5, -5])
def test_the_next_process_mends_a_torn_line_and_ends_the_pods_that_have_gone(recording, path, kept):
    first = recording()
    for name in "ab":
        submit(first, name)
    first.run(200)
    path.write_bytes(path.read_bytes()[:kept])
    second = recording()
    second.world.clock.now += 300
    submit(second, "b")
    second.run(100)
    assert read_trace(str(path)).assumptions == []
    assert {name: ends < 200 for name, (*_, ends) in lives(path).items()} == {"b": False} | (
        {"a": True} if kept < 0 else {}
    )


def test_a_rotated_file_stands_alone(recording, path, simulated):
    live = recording()
    submit(live, "a", {GPU: 1})
    live.run(200)
    path.unlink()
    live.run(140)
    document = simulated(path)
    [result] = document["variants"]
    assert (document["seconds"], result["cost"]) == (120, 0.12)
    assert result["nodesLaunched"] == result["waitSeconds"]["max"] == result["idleAcceleratorHours"] == 0


def test_a_full_disk_is_said_once_and_stops_neither_scaling_nor_the_recording(recording, path, monkeypatch):
    class Full(io.FileIO):
        def write(self, data):
            if len(data) < 2:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data[: len(data) // 2])

    live = recording()
    live.run(30)
    before = path.read_bytes()
    with monkeypatch.context() as patched:
        patched.setattr(recorder, "FileIO", Full)
        submit(live, "a", {GPU: 1})
        live.run(150)
    assert live.cluster.pods["ns/a"].node and path.read_bytes() == before
    [warning] = live.logged("recording is held up, and scaling goes on")
    assert "No space left" in warning["cause"]
    live.run(30)
    assert lives(path)["a"][0] == 29.5


def test_another_file_is_never_written_to(recording, path):
    path.write_text("notes")
    with pytest.raises(BadInput, match="something other than a recording"):
        recording()
    assert path.read_text() == "notes"


def test_a_path_that_cannot_be_written_fails_at_the_start(recording, path):
    path.mkdir()
    with pytest.raises(BadInput, match="choose another --record"):
        recording()


def test_version_1_is_still_read(simulated):
    assert lives(FIXTURE) == {
        "api": (-1, math.inf, math.inf),
        "train": (95, 3600, math.inf),
        "probe": (95, math.inf, 150),
    }
    [result] = simulated(FIXTURE)["variants"]
    assert [(each["name"], each["nodesLaunched"]) for each in result["groups"]] == [("gpu", 1), ("cpu", 0)]
    assert result["podsNeverRun"] == 1


def test_no_field_of_the_first_release_is_passed_over():
    """Frames hold some of the model's own classes, and a field renamed there would be skipped in silence."""
    for line in FIXTURE.read_text().splitlines()[1:]:
        assert json.loads(msgspec.json.encode(msgspec.json.decode(line, type=Frame))) == json.loads(line)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version":1', '"version":2', ":1: this recording is of version 2; upgrade trimtab"),
        ('"deleted"', '"deleted', ":4: this frame is damaged"),
        ('"scale_down_unneeded_time"', '"colour"', ":2: this frame is damaged"),
    ],
)
def test_a_recording_that_cannot_be_read_says_where(trimtab, saved, old, new, message):
    result = trimtab("simulate", saved(FIXTURE.read_text().replace(old, new)))
    assert result.code == 2 and message in result.err
