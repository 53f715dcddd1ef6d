"""Running trimtab in a child process, and reporting figures beside their targets."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tests.rig.environment import isolated
from tests.rig.kube import Json
from tests.rig.tools import TRIMTAB

RUNS = 5
TIME_GROWTH, MEMORY_GROWTH = 15, 12
"""The most that ten times the size may multiply each by."""


@dataclass(frozen=True)
class Figure:
    name: str
    measured: str
    target: str = ""
    met: bool = True


@dataclass(frozen=True)
class Measurement:
    plan: Json
    plan_seconds: float
    wall_seconds: float
    peak_mib: float


class Run(NamedTuple):
    document: Json
    wall_seconds: float
    cpu_seconds: float
    peak_mib: float


def high_water_kib(process: Path) -> int:
    """Of a folder in /proc. getrusage would count what the parent held when it started the process."""
    return int((process / "status").read_text().partition("VmHWM:")[2].split()[0])


def steadiness() -> Figure:
    """A shared machine's cores are not always as fast, even in CPU time. Every other figure varies with this one."""
    text, times = json.dumps([{"name": f"pod-{number}", "cpu": number} for number in range(20_000)]), []
    for _ in range(1000):
        began = time.process_time()
        json.loads(text)
        times.append(1000 * (time.process_time() - began))
    measured = f"{min(times):.1f} ms, {statistics.median(times):.1f} ms"
    return Figure("This machine: one fixed parse at best, and as a rule", measured)


def run_trimtab(command: str, *flags: str | Path) -> Run:
    with tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        child = subprocess.Popen([TRIMTAB, command, "-o", "json", *flags], stdout=output, env=isolated())
        _, status, usage = os.wait4(child.pid, 0)
        wall, child.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        if child.returncode:
            sys.exit(f"trimtab {command} failed")
        output.seek(0)
        peak = usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
        return Run(json.load(output), wall, usage.ru_utime + usage.ru_stime, peak)


def measure_plan(documents: list[Json], *flags: str | Path) -> Measurement:
    """Median times, and the highest peak of resident memory."""
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "input.json")
        source.write_text("\n".join(map(json.dumps, documents)))
        runs = [run_trimtab("plan", "-f", source, *flags) for _ in range(RUNS)]
    return Measurement(
        runs[-1].document,
        statistics.median(each.document["seconds"]["plan"] for each in runs),
        statistics.median(each.wall_seconds for each in runs),
        max(each.peak_mib for each in runs),
    )
