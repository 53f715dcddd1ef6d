"""The whole of Alibaba's GPU trace through `trimtab simulate`, on the 27 kinds of node that its cluster had."""

from bench.cost.bursts import SKIPPED, TRACE
from bench.measure import Figure, run_trimtab

TITLE = "Replay of the Alibaba GPU trace"


def run() -> list[Figure]:
    if not TRACE.exists():
        return [SKIPPED]
    document, wall, cpu, peak = run_trimtab("simulate", TRACE, "-f", TRACE.with_name("openb_node_list_all_node.csv"))
    [result], days = document["variants"], document["seconds"] / 86400
    return [
        Figure("replayed", f"{document['pods']:,} pods over {days:.0f} days", "149 days", days >= 149),
        Figure("start to exit", f"{wall:.0f} s", "under 120 s", wall < 120),
        Figure("CPU time", f"{cpu:.0f} s"),
        Figure("peak memory", f"{peak:.0f} MiB", "under 1,024 MiB", peak < 1024),
        Figure("nodes launched", f"{result['nodesLaunched']:,}"),
        Figure("evictions", f"{result['evictions']:,}"),
        Figure("cost", f"~${result['cost']:,.0f}"),
    ]
