"""Run benchmarks by name, or by default the table of targets at full size."""

import importlib
import sys

from trimtab.report.terminal import Terminal

DEFAULT = "full_size"
OTHERS = ("start", "trace", "fallback", "packing", "binding", "replay", "refresh", "refresh_aws")
OTHERS += ("explaining", "observing", "speed", "blackbox")


def main(names: list[str]) -> int:
    if unknown := [name for name in names if name not in (DEFAULT, *OTHERS)]:
        sys.exit(f"there is no benchmark {unknown[0]!r}; choose from {', '.join((DEFAULT, *OTHERS))}")
    missed = False
    for name in names or [DEFAULT]:
        benchmark = importlib.import_module(f"bench.{name}")
        figures = benchmark.run()
        rows = [[each.name, each.measured, each.target, "" if each.met else "MISSED"] for each in figures]
        print("\n".join([benchmark.TITLE, *Terminal().table(rows, "  "), ""]), flush=True)
        missed |= not all(each.met for each in figures)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
