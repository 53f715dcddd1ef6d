"""The whole of Alibaba's GPU trace through `trimtab simulate`, on the 27 kinds of node that its cluster had."""

import json
import os
import subprocess
import sys
import tempfile
import time

from bench.measure import Figure
from bench.trace import DATA, TRACE
from tests.rig.environment import isolated

TITLE = "Replay of the Alibaba GPU trace"


def run() -> list[Figure]:
    if not TRACE.exists():
        return [Figure("skipped", f"{TRACE} is absent")]
    nodes = DATA / "traces/openb_node_list_all_node.csv"
    command = [sys.executable, "-m", "trimtab", "simulate", TRACE, "-f", nodes, "-o", "json"]
    with tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        child = subprocess.Popen(command, stdout=output, env=isolated())
        _, status, usage = os.wait4(child.pid, 0)
        wall, child.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        if child.returncode:
            sys.exit("trimtab simulate failed")
        output.seek(0)
        document = json.load(output)
    [result], days = document["variants"], document["seconds"] / 86400
    peak = usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
    return [
        Figure("replayed", f"{document['pods']:,} pods over {days:.0f} days", "149 days", days >= 149),
        Figure("start to exit", f"{wall:.0f} s", "under 120 s", wall < 120),
        Figure("CPU time", f"{usage.ru_utime + usage.ru_stime:.0f} s"),
        Figure("peak memory", f"{peak:.0f} MiB", "under 1,024 MiB", peak < 1024),
        Figure("nodes launched", f"{result['nodesLaunched']:,}"),
        Figure("evictions", f"{result['evictions']:,}"),
        Figure("cost", f"~${result['cost']:,.0f}"),
    ]
