"""Running `trimtab plan` in a child process, and reporting figures beside their targets."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from tests.rig.environment import isolated

RUNS = 5


@dataclass(frozen=True)
class Figure:
    name: str
    measured: str
    target: str = ""
    met: bool = True


@dataclass(frozen=True)
class Measurement:
    plan: dict
    plan_seconds: float
    wall_seconds: float
    peak_mib: float


def measure_plan(documents: list[dict], *flags: str | Path) -> Measurement:
    """Median times, and the highest peak of resident memory."""
    plans, walls, peaks = [], [], []
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "input.json"), Path(folder, "plan.json")
        source.write_text("\n".join(map(json.dumps, documents)))
        command = [sys.executable, "-m", "trimtab", "plan", "-f", source, "-o", "json", *flags]
        for _ in range(RUNS):
            with result.open("w") as output:
                began = time.perf_counter()
                child = subprocess.Popen(command, stdout=output, env=isolated())
                _, status, usage = os.wait4(child.pid, 0)
                walls.append(time.perf_counter() - began)
            child.returncode = os.waitstatus_to_exitcode(status)
            if child.returncode:
                sys.exit("trimtab plan failed")
            plan = json.loads(result.read_text())
            plans.append(plan["seconds"]["plan"])
            peaks.append(usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10))
    return Measurement(plan, statistics.median(plans), statistics.median(walls), max(peaks))
