"""Search seeds for a violation, or tell the story of one: python -m tests.simulation --help"""

import argparse
import sys
import time

from tests.rig.environment import isolate
from tests.simulation.plants import PLANTS
from tests.simulation.run import Run
from tests.simulation.search import first_to_find, shrunk
from tests.simulation.stories import story_of


def tell(story):
    run = Run(story)
    violation = run.play()
    for each in story.groups:
        print(f"group {each.name}: {each.machines[0].name}, {each.min_size} <= {each.size} <= {each.max_size}")
    print(story.settings, "crashes:", story.crashes, f"\n{run.told()}")
    return bool(violation)


def search(seeds):
    began, failed = time.process_time(), 0
    for seed in seeds:
        if violation := Run(story_of(seed)).play():
            failed += 1
            print(f"seed {seed}: {violation}", flush=True)
        if (seed + 1) % 500 == 0:
            print(f"up to seed {seed}: {failed} violations", file=sys.stderr, flush=True)
    print(f"{len(seeds)} seeds, {failed} violations, {time.process_time() - began:.0f} s of CPU")
    return bool(failed)


def hunt(seeds):
    missed = 0
    for name, plant in PLANTS.items():
        seed = first_to_find(plant, seeds)
        missed += seed is None
        print(f"{name}: {'MISSED' if seed is None else f'seed {seed}'}", flush=True)
    return bool(missed)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.simulation")
    parser.add_argument("--seeds", type=int, default=10_000, help="how many to search")
    parser.add_argument("--first", type=int, default=0, help="where to begin")
    parser.add_argument("--seed", type=int, help="print this one's events and writes")
    parser.add_argument("--shrink", action="store_true", help="with --seed: leave out what its violation does not need")
    parser.add_argument("--plants", action="store_true", help="plant each bug, and search until it is found")
    options = parser.parse_args()
    isolate()
    if options.seed is None:
        return (hunt if options.plants else search)(range(options.first, options.first + options.seeds))
    story = story_of(options.seed)
    return tell(shrunk(story) if options.shrink else story)


if __name__ == "__main__":
    sys.exit(main())
