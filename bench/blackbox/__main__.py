"""`python -m bench.blackbox`."""

import argparse
import shlex
from functools import partial

from bench.blackbox import trials
from bench.blackbox.servers.real import real
from bench.blackbox.servers.replay import replayed
from bench.blackbox.stage import staged
from tests.rig.tools import TRIMTAB

parser = argparse.ArgumentParser()
parser.add_argument("figures", nargs="*")
parser.add_argument("--nodes", type=int, default=5000)
parser.add_argument("--replay", action="store_true")
parser.add_argument("--seconds", type=float, default=60)
parser.add_argument("--samples", type=int, default=100)
parser.add_argument("--ours", default=f"{TRIMTAB} run")
options = parser.parse_args()
TRIALS = {
    "start": trials.start,
    "quiet": partial(trials.quiet, seconds=options.seconds),
    "memory": trials.relist,
    "events": partial(trials.events, share=0.25),
    "reaction": partial(trials.reaction, samples=options.samples),
    "flood": trials.flood,
    "deadlines": trials.deadlines,
}
with staged(shlex.split(options.ours), replayed if options.replay else real, options.nodes) as stage:
    for name in dict.fromkeys(["start", *options.figures, "deadlines"]):
        print(name, {key: round(value, 3) for key, value in TRIALS[name](stage).items()}, flush=True)
