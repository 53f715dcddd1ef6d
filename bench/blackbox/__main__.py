"""Measure trimtab from outside, and beside it any autoscaler that takes Cluster Autoscaler's flags."""

import argparse
import shlex
import shutil
import signal
import sys
from pathlib import Path

from bench.blackbox import OURS, compare
from bench.blackbox.suite import CHOICES, FULL_SIZE, Settings
from tests.rig.tools import NotInstalled
from trimtab.report.terminal import Terminal

_FEWEST_NODES = 12


def _command(text: str) -> list[str]:
    words = shlex.split(text)
    if not words or not (program := shutil.which(words[0])):
        raise argparse.ArgumentTypeError(f"{text!r} does not begin with a program; give its path")
    return [str(Path(program).absolute()), *words[1:]]


def _parse(arguments: list[str]) -> tuple[list[list[str]], Settings]:
    usual, parser = Settings(), argparse.ArgumentParser("python -m bench.blackbox", description=__doc__)
    add = parser.add_argument
    add("figures", nargs="*", help=f"any of {', '.join(CHOICES)}; by default all. tenfold repeats the others, larger")
    add("--beside", type=_command, action="append", default=[], metavar="COMMAND", help="another autoscaler; repeats")
    add("--ours", type=_command, default=list(OURS), metavar="COMMAND", help="the first one; by default trimtab run")
    add("--nodes", type=int, default=usual.nodes, help="the cluster's size, with 30 pods each (%(default)s)")
    add("--replay", action="store_true", help="never start the real API server, which needs 3 MiB for each node")
    add("--seconds", type=float, default=usual.seconds, help="how long the quiet loop is watched (%(default)s)")
    add("--samples", type=int, default=usual.samples, help="how many reactions are timed (%(default)s)")
    given = parser.parse_intermixed_args(arguments)
    if unknown := [name for name in given.figures if name not in CHOICES]:
        parser.error(f"there is no figure {unknown[0]!r}; choose from {', '.join(CHOICES)}")
    if given.nodes < _FEWEST_NODES or given.samples < 1 or not 0 < given.seconds <= 300:
        # After ten minutes an autoscaler starts to remove nodes, which the stand-in for AWS does not allow.
        parser.error(f"--nodes must be at least {_FEWEST_NODES}, --samples at least 1, and --seconds from 1 to 300")
    settings = Settings(given.figures or CHOICES, given.nodes, given.replay, given.seconds, given.samples)
    return [given.ours, *given.beside], settings


def main(arguments: list[str]) -> int:
    commands, settings = _parse(arguments)
    targets, failed = settings.nodes == FULL_SIZE, False
    rows = [["", *(Path(command[0]).name for command in commands), *["target"] * targets]]
    for setup, found in compare(commands, settings):
        rows.append([setup.title, *[""] * (len(rows[0]) - 1)])
        for name, figure in {name: figure for each in found for name, figure in each.items()}.items():
            cells = [each[name].measured if name in each else "-" for each in found]
            rows.append([f"  {figure.name}", *cells, *[figure.target] * targets])
            failed |= name == "failed"
    print("\n".join(Terminal().table(rows)))
    return int(failed)


if __name__ == "__main__":
    if sys.platform != "linux":
        sys.exit("This benchmark reads /proc, so it needs Linux.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that etcd's gigabytes are removed.
    try:
        sys.exit(main(sys.argv[1:]))
    except NotInstalled as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
