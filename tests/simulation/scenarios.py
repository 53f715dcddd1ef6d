"""Named stories. Each is played with a crash before and after every write."""

from tests.builders import GPU
from tests.simulation import breakdowns as b
from tests.simulation import events as e
from tests.simulation import faults as f
from tests.simulation.run import Story
from tests.simulation.stories import pool

WHOLE, SMALL, CARD = {"cpu": 3}, {"cpu": 0.5}, {"cpu": 1, GPU: 1}


def cpu(size=0, **fields):
    return pool("cpu", "m5.xlarge", 0.19, size=size, **fields)


def gpu(name="gpu", price=1, **fields):
    return pool(name, "g5.xlarge", price, GPU, **fields)


def withdrawing(*faults):
    """A busy node's group cannot launch a second."""
    return Story([cpu(1)], [*faults, (0, b.shortage, "cpu", 0, 100), (0, e.service, "web", 2, WHOLE)])


def new_instances_are_protected(run):
    launch = run.cloud._launch

    def launch_protected(group):
        launch(group)
        run.cloud.protected |= {run.cloud.launched[-1]}
        run.referee.their_protection.add(run.cloud.launched[-1])

    run.cloud._launch = launch_protected


def merging(*faults):
    """Three small nodes, whose pods one large node holds for less."""
    work = [(0, e.service, "web", 3, {"cpu": 2.5}), (1, e.price_the_fleet)]
    return Story([cpu(3), pool("large", "m5.2xlarge", 0.41)], [*work, *faults], {"consolidate": True})


LIFECYCLES = {
    "a purchase of accelerators": Story([gpu()], [(0, e.service, "chat", 2, CARD)]),
    "a steered purchase": Story([cpu(steered=True)], [(0, e.service, "web", 2, WHOLE)], {"placement": "steered"}),
    "a drain under a budget": Story(
        [cpu(2)], [(0, e.daemons), (0, e.service, "web", 2, SMALL), (0, e.disruption_budget, "web", 1)]
    ),
    "a launch that is withdrawn as capacity returns": withdrawing((0, b.capacity_returns_mid_withdrawal)),
    "a launch that is withdrawn as a protected instance slips in": withdrawing(
        (0, new_instances_are_protected), (0, b.capacity_returns_mid_withdrawal)
    ),
    "a gang that gets half its nodes": Story(
        [gpu(max_size=2)], [(0, b.shortage, "gpu", 1, 330), (0, e.gang, "train", 2, CARD)]
    ),
    "an instance that never joins": Story([cpu()], [(0, b.duds, "cpu", "register"), (0, e.service, "web", 1, WHOLE)]),
    "a spot reclaim": Story([cpu(1)], [(0, e.service, "web", 1, WHOLE), (10, b.spot_reclaim, 0, 120)]),
    "a consolidation": Story(
        [cpu(), pool("large", "m5.4xlarge", 0.77, size=1)],
        [(0, e.service, "web", 1, WHOLE), (1, e.price_the_fleet)],
        {"consolidate": True},
    ),
}

FOUND = {
    "follows the jumps of the clock": Story([cpu(2)], [(0, e.service, "web", 2, SMALL), (30, f.clock_jumps, 600, 120)]),
    "trusts a read from before its own write": Story(
        [cpu(2, min_size=1)],
        [(0, f.aws_reads_lag, 20, 120), (0, b.spot_reclaims_all, "cpu")],
    ),
    "leaves the protection of a crashed process": withdrawing(),
    "keeps lifting protection that it may not lift": withdrawing((0, b.protection_is_denied)),
    "protects instances from a person's resize for ever": withdrawing(
        (65, e.service, "web", 1, WHOLE), (70, f.person_resizes, "cpu", -1)
    ),
    "takes a listing from before a termination to show a resize": Story(
        [gpu(size=2)],
        [
            (0, e.service, "chat", 1, CARD),
            (0, b.spot_reclaims_all, "gpu"),
            (0, f.aws_reads_lag, 20, 120),
            (0, b.evictions_stick, 60),
        ],
        seed=1,
    ),
    "takes the cache's word that an instance never joined": Story(
        [cpu()], [(0, b.joins_late_and_unseen, "cpu", 230), (0, e.service, "web", 1, WHOLE)]
    ),
    "counts a gang's hold from a resize that failed": Story(
        [gpu("a", max_size=3), gpu("b", 2)],
        [(0, e.gang, "train", 3, CARD), (0, f.writes_fail, "set_desired_capacity", 500, 429, 409)],
    ),
    "forgets a slow resize when it ends nodes of that group": Story(
        [cpu(3), pool("large", "m5.4xlarge", 0.77)],
        [
            (0, e.daemons),
            (0, e.service, "web", 5, WHOLE),
            (0, f.aws_reads_lag, 20, 120),
            (0, b.spot_reclaims_all, "cpu"),
        ],
        seed=8274,
    ),
    "leaves a consolidation half done": merging((0, b.pod_is_pinned_unseen, 1)),
}
"""The bugs that trimtab has had. Each has a plant of the same name, which brings it back."""
