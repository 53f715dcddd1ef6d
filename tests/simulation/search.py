"""Ways to look for a violation, and to cut one down."""

import dataclasses

from tests.simulation.plants import planted
from tests.simulation.run import Run
from tests.simulation.stories import story_of


def with_every_crash(story):
    """What goes wrong with the story as it is, and with a crash before or after any one of its writes."""
    whole = Run(story)
    if violation := whole.play():
        yield violation, whole
    for point in range(1, whole.wire.crash_points + 1):
        run = Run(dataclasses.replace(story, crashes=(point,)))
        if violation := run.play():
            yield violation, run


def first_to_find(plant, seeds):
    with planted(plant):
        found = ((seed, Run(story_of(seed)).play()) for seed in seeds)
        return next((seed for seed, each in found if each and each.invariant == plant.breaks), None)


def shrunk(story):
    """Without the events, crashes and settings that its violation does not need."""
    if not (violation := Run(story).play()):
        return story
    for part in ("crashes", "events", "settings", "events"):
        for each in list(getattr(story, part)):
            whole = getattr(story, part)
            rest = (
                {k: v for k, v in whole.items() if k != each}
                if part == "settings"
                else [x for x in whole if x is not each]
            )
            simpler = dataclasses.replace(story, **{part: rest})
            if (found := Run(simpler).play()) and found.invariant == violation.invariant:
                story = simpler
    return story
