import sys

from bench import affinity, binding, explaining, fallback, observing, packing, refresh, replay, speed, start, trace
from trimtab.report.terminal import columns

BENCHMARKS = {
    each.__name__.removeprefix("bench."): each
    for each in (start, trace, affinity, fallback, packing, binding, replay, refresh, explaining, observing, speed)
}

if unknown := [name for name in sys.argv[1:] if name not in BENCHMARKS]:
    sys.exit(f"there is no benchmark {unknown[0]!r}; choose from {', '.join(BENCHMARKS)}")
missed = False
for benchmark in (BENCHMARKS[name] for name in sys.argv[1:] or BENCHMARKS):
    figures = benchmark.run()
    rows = [[each.name, each.measured, each.target, "" if each.met else "MISSED"] for each in figures]
    print("\n".join([benchmark.TITLE, *columns(rows, "  "), ""]), flush=True)
    missed |= not all(each.met for each in figures)
sys.exit(missed)
