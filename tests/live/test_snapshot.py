"""`plan`, `explain` and `snapshot` beside a running controller, from a desk that has only a kubeconfig."""

import base64
import json
import subprocess
import zlib

from tests.rig import tools
from tests.rig.environment import isolated
from tests.rig.rig import STATUS
from tests.rig.waiting import wait_for


def test_they_go_by_its_flags_memory_and_prices_and_give_its_decision(rig, tmp_path):
    def desk(*arguments):
        command = [tools.TRIMTAB, *arguments, f"--kubeconfig={rig.kubeconfig}"]
        return subprocess.run(command, env=isolated(), capture_output=True, text=True, check=True, timeout=60).stdout

    def decision(*flags):
        document = json.loads(desk("plan", "-ojson", *flags))
        return {
            "bought": document["scaleUp"] + document["scaleDown"],
            "waiting": [each["node"] for each in document["fitExisting"]],
            "refused": [sorted(why["reason"] for why in each["reasons"]) for each in document["unplaced"]],
            "kept": [each["reason"] for each in document["kept"]],
            "prices": {each["name"]: each["hourlyPrice"] for each in document["groups"]},
        }

    def account():
        text = (rig.kube.find(STATUS) or {"data": {}})["data"].get("trimtab-controller")
        return zlib.decompress(base64.b64decode(text)).decode() if text else ""

    rig.aws.create_group("idle", "m5.large", desired=1)
    rig.aws.create_group("gpu", "g6e.xlarge")
    rig.wait_nodes(1)
    rig.kubelet.hold_boot = True
    rig.deploy("model", 3, {"nvidia.com/gpu": 1})
    (prices := tmp_path / "prices.csv").write_text("instance_type,usd_per_hour\nm5.large,0.5\ng6e.xlarge,7\n")
    flags = "--max-nodes-total=3", f"--prices={prices}", "--user-agent=hunter2", "--debugging-snapshot-enabled"
    trimtab = rig.trimtab(*flags)
    wait_for(lambda: rig.aws.sizes().get("gpu") == 2 and str(rig.pods()).count("Unschedulable") == 3, "the purchase")
    wait_for(lambda: '"size": 2' in account(), "the controller's account of it")
    trimtab.wait_loops(1)
    prices.unlink()

    (own := tmp_path / "own.json").write_text(trimtab.get("/snapshotz").text)
    (saved := tmp_path / "saved.json").write_text(desk("snapshot"))
    expected = {
        "bought": [],
        "waiting": ["upcoming:gpu"] * 2,
        "refused": [["InsufficientResource", "MaxNodesTotalReached"]],
        "kept": ["NotUnneededLongEnough"],
        "prices": {"gpu": 7, "idle": 0.5},
    }
    assert [decision("-f", own), decision("-f", saved)] == [expected] * 2
    assert "help: set --max-nodes-total=4\n" in desk("explain", "pod", "model")
    assert [each["add"] for each in decision("--max-nodes-total=0")["bought"]] == [1]
    assert "hunter2" not in account() + own.read_text() + saved.read_text()
    assert "the cluster is at --max-nodes-total=3" in trimtab.get("/").text
    assert {each["msg"] for each in trimtab.complaints()} == {"cannot place pods"}
