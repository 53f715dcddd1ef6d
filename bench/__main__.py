import sys

from bench import affinity, fallback, trace
from trimtab.report.terminal import columns

missed = False
for benchmark in (trace, affinity, fallback):
    figures = benchmark.run()
    rows = [[each.name, each.measured, each.target, "" if each.met else "MISSED"] for each in figures]
    print("\n".join([benchmark.TITLE, *columns(rows, "  "), ""]), flush=True)
    missed |= not all(each.met for each in figures)
sys.exit(missed)
