"""Ask kube-scheduler and trimtab where generated pods fit, and report where they differ."""

import argparse
import itertools
import math
import os
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from tests.differential.comparison import compare
from tests.differential.generator.clusters import PROBES_PER_CLUSTER
from tests.differential.oracle import ask_scheduler
from tests.differential.records import Record, load, save
from tests.differential.report import report, underused
from tests.rig.environment import isolate
from tests.rig.tools import NotInstalled

_DEFAULT_CASES = 600


def main() -> int:
    arguments = _parse()
    if arguments.replay:
        records = (each for each in load(arguments.replay) if each.seed >= arguments.seed)
        clusters = math.ceil(arguments.cases / PROBES_PER_CLUSTER) if arguments.cases else None
        tally = compare(_with_progress(itertools.islice(records, clusters), "compared"))
    else:
        with tempfile.TemporaryDirectory(prefix="differential-") as scratch:
            # Every answer is in before the comparison starts, so a crash in trimtab wastes none.
            path = arguments.save or Path(scratch) / "cases.jsonl.gz"
            _record(Path(scratch), path, arguments.cases or _DEFAULT_CASES, arguments.seed)
            tally = compare(_with_progress(load(path), "compared"))
    print(*report(tally), sep="\n")
    return int(not tally.cases or bool(tally.disagreements or underused(tally)))


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tests.differential", description=__doc__)
    parser.add_argument(
        "--cases",
        type=int,
        metavar="N",
        help=f"rounded up to whole clusters of {PROBES_PER_CLUSTER} (default: {_DEFAULT_CASES}, or all of a replay)",
    )
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="of the first cluster; the others count up")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--save", type=Path, metavar="FILE", help="keep the scheduler's answers, as gzipped JSON lines")
    source.add_argument("--replay", type=Path, metavar="FILE", help="use saved answers, and start no servers")
    return parser.parse_args()


def _record(directory: Path, path: Path, cases: int, seed: int) -> None:
    isolate()
    # The servers run a quarter faster for collecting their garbage less often.
    os.environ.setdefault("GOGC", "600")
    try:
        with closing(ask_scheduler(directory, cases=cases, seed=seed)) as records:
            save(_with_progress(records, "asked"), path)
    except NotInstalled as error:
        sys.exit(str(error))


def _with_progress(records: Iterable[Record], verb: str) -> Iterator[Record]:
    start = shown = time.monotonic()
    cases = 0
    for record in records:
        yield record
        cases += len(record.cases)
        if (now := time.monotonic()) - shown > 10:
            print(f"{cases} cases {verb} in {now - start:.0f} s", file=sys.stderr)
            shown = now
    print(f"{cases} cases {verb} in {time.monotonic() - start:.0f} s: done", file=sys.stderr)


if __name__ == "__main__":
    sys.exit(main())
