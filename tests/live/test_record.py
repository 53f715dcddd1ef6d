"""`run --record` on a real cluster, through a kill, and `simulate` on the result."""

import json
import math

from tests.rig.waiting import wait_for
from trimtab.cli.main import main
from trimtab.files.traces.read import read_trace


def test_a_recording_survives_a_kill_holds_no_secret_and_replays(rig, tmp_path, capsys):
    path = tmp_path / "trace.jsonl"
    flags = f"--record={path}", "--leader-elect=false"
    rig.aws.create_group("gpu", "g4dn.xlarge")
    first = rig.trimtab(*flags)
    container = {"name": "main", "image": "hunter2", "env": [{"name": "KEY", "value": "hunter2"}]}
    rig.deploy("chat", 2, containers=[container | {"resources": {"limits": {"nvidia.com/gpu": 1}}}])
    rig.wait_running(2)
    first.wait_loops(2)
    first.kill()

    rig.scale("chat", 1)
    rig.wait_running(1)
    second = rig.trimtab(*flags)
    wait_for(lambda: path.read_text().count('"whole"') == 2, "the second process to record")
    second.kill()

    assert "hunter2" not in path.read_text() and not second.complaints()
    trace = read_trace(str(path))
    assert sorted(task.ends == math.inf for task in trace.tasks) == [False, True]
    assert main(["simulate", str(path), "--boot-delay=0", "--plugin-delay=0", "-o", "json"]) == 0
    [result] = json.loads(capsys.readouterr().out)["variants"]
    assert [(each["name"], each["peakNodes"]) for each in result["groups"]] == [("gpu", 2)]
