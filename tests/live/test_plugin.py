"""The example in docs/reference/plugins.md installs, passes its own test, and is scaled by the controller."""

import json
import re
import subprocess
import sys

from tests.builders import ROOT
from tests.rig.environment import isolated
from tests.rig.waiting import wait_for


def test_the_documented_plugin_installs_and_runs(rig, tmp_path):
    source, site, hosts = tmp_path / "source", tmp_path / "site", tmp_path / "hosts.json"
    source.mkdir()
    for name, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", (ROOT / "docs/reference/plugins.md").read_text(), re.S):
        (source / name).write_text(text)
    offline = "--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"
    for command in (("pip", "install", *offline, f"--target={site}", "."), ("pytest", "--import-mode=importlib")):
        env = isolated(PYTHONPATH=site, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
        subprocess.run([sys.executable, "-P", "-m", *command], cwd=source, env=env, timeout=120, check=True)

    hosts.write_text("[]")
    rig.deploy("model", 3, {"amd.com/gpu": 1})
    trimtab = rig.trimtab("--cloud-provider=rack", f"--cloud-config={hosts}", env={"PYTHONPATH": site})
    wait_for(lambda: len(json.loads(hosts.read_text())) == 2, "two hosts for three GPUs")
    trimtab.wait_loops()
    assert (trimtab.stop(), len(json.loads(hosts.read_text())), trimtab.complaints()) == (0, 2, [])
