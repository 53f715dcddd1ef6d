"""A seed, made into a story.

Faults at random times mostly hit a controller with nothing to do. So each story has a theme that makes work of one
kind, most of its faults are of the kinds that matter there, and most begin at one of trimtab's own writes.
"""

import random

from tests.builders import TAG, group
from tests.simulation import breakdowns as b
from tests.simulation import events as e
from tests.simulation import faults as f
from tests.simulation.faults import EVICT, MARK, RESIZE, SAVE, TERMINATE
from tests.simulation.run import UNMANAGED, Story
from tests.simulation.wire import CODES
from trimtab.model.policy import Bounds

_CPU = {"m5.xlarge": 0.19, "c5.2xlarge": 0.34, "m5.2xlarge": 0.38, "r5.2xlarge": 0.5, "m5.4xlarge": 0.77}
_ACCELERATED = {
    "nvidia": {"g5.xlarge": 1.0, "g5.12xlarge": 5.7},
    "amd": {"g4ad.xlarge": 0.38, "g4ad.8xlarge": 1.7},
    "neuron": {"inf2.xlarge": 0.76, "inf2.24xlarge": 6.5},
    "gaudi": {"dl1.24xlarge": 13.1},
}
_SPAN = 240
"""Events begin within this many seconds."""
_WRITES = {"grow": (SAVE, RESIZE, RESIZE), "shrink": (MARK, EVICT, TERMINATE)}
_CORES = {"grow": (1, 3, 3, 6), "shrink": (0.5, 0.5, 1), "split": (1, 1.5, 3), "merge": (2.5,)}


def pool(name, kind, price=1, device="", *, steered=False, **fields):
    """A group with accelerators is tainted, as the docs advise."""
    taints = [device] * bool(device) + ["trimtab/steering"] * steered
    return group(name, kind, price=price, tags={f"{TAG}taint/{key}": ":NoSchedule" for key in taints}, **fields)


def story_of(seed):
    dice = random.Random(seed)
    theme = dice.choice(("grow", "grow", "grow", "shrink", "shrink", "shrink", "split", "merge"))
    settings = _settings(dice, theme)
    vendors = dice.sample(sorted(_ACCELERATED), dice.choice((0, 1, 1, 2) if theme == "grow" else (0, 0, 1)))
    groups = list(_groups(dice, theme, vendors, steered=settings["placement"] == "steered" or dice.random() < 0.1))
    if dice.random() < 0.3:
        settings["max_nodes_total"] = sum(each.size for each in groups) + dice.randint(1, 3)
    names = [each.name for each in groups if each.name != UNMANAGED]
    works = 1 if theme == "merge" and dice.random() < 0.7 else dice.randint(1, 3)
    events = [(0, e.daemons)] * (dice.random() < 0.3) + [(0, b.protection_is_denied)] * (dice.random() < 0.2)
    events += [each for number in range(works) for each in _work(dice, theme, f"w{number}", vendors)]
    events += [each for _ in range(dice.choice((0, 1, 2, 3, 4, 6))) for each in _fault(dice, theme, names)]
    events += [(at, e.price_the_fleet) for at in (30, _SPAN)]
    events += _failing_writes(seed, theme, names) if seed % 4 == 0 else ()
    crashes = tuple(sorted(dice.sample(range(1, 50), dice.choice((0, 0, 1, 2)))))
    return Story(groups, sorted(events, key=lambda each: each[0]), settings, crashes, seed)


def _failing_writes(seed, theme, names):
    """With dice of their own, so that the rest of the story is the same with them as without."""
    dice = random.Random(f"writes {seed}")
    for write in f.WRITES:
        if dice.random() < 0.7:
            spared = [0] * dice.choice((0, 0, 0, 1, 2))
            yield 0, f.writes_fail, write, *spared, *dice.sample(CODES, dice.choice((1, 2, 3, 3)))
    if theme == "grow" and dice.random() < 0.7:  # Only a launch that half fails leads to scale-in protection.
        yield from ((0, b.shortage, name, 1, 400) for name in names)


def _settings(dice, theme):
    unusual = {
        "parallel_scale_up": True,
        "max_drain_parallelism": 3,
        "evict_in_turn": True,
        "cordon_node_before_terminating": False,
        "node_deletion_batcher_interval": 20,
        "cores_total": Bounds(0, dice.choice((24, 64, 160))),
        "max_broken_node_drains": 2,
        "balance_similar_node_groups": True,
    }
    return {name: value for name, value in unusual.items() if dice.random() < 0.2} | {
        "scan_interval": 10 if dice.random() < 0.05 else 60,
        "consolidate": theme in ("split", "merge") or dice.random() < 0.2,
        "expander": (dice.choice(("cheapest", "cheapest", "least-waste")),),
        "placement": dice.choice(("robust", "tight", "steered")),
    }


def _groups(dice, theme, vendors, *, steered):
    """A story of consolidation starts on the large nodes, to split them, or on the small ones, to merge them."""
    cpu = sorted(dice.sample(sorted(_CPU.items()), 1 if len(vendors) > 1 else 2), key=lambda each: each[1])
    if theme == "merge":
        cpu = [("m5.xlarge", 0.19), dice.choice((("m5.2xlarge", 0.38), ("m5.2xlarge", 0.41), ("m5.4xlarge", 0.6)))]
    families = [
        ("", cpu),
        *((e.DEVICES[name], [*_ACCELERATED[name].items()][: dice.randint(1, 2)]) for name in vendors),
    ]
    names = iter("abcde")
    for device, kinds in families:
        for kind, price in kinds:
            large = kind == kinds[-1][0]
            sizes = {"grow": (0, 0, 1), "shrink": (1, 2, 3), "split": (large, 2 * large), "merge": (3 * (not large),)}
            size = int(dice.choice(sizes[theme]))
            bounds = {"min_size": min(size, dice.choice((0, 0, 1))), "max_size": dice.choice((3, 5, 20))}
            yield pool(next(names), kind, price, device, steered=steered, size=size, **bounds)
    if dice.random() < 0.2:
        yield pool(UNMANAGED, "m5.xlarge", size=1)


def _work(dice, theme, name, vendors):
    early = name == "w0" or (theme != "grow" and dice.random() < 0.7)
    at, count = 0 if early else dice.randrange(_SPAN), dice.randint(1, 4)
    requests = {"cpu": dice.choice(_CORES[theme])}
    if theme == "merge" and name == "w0":
        yield 0, e.service, name, dice.choice((3, 3, 3, 5)), requests
        yield from [(0, b.pod_is_pinned_unseen, dice.randint(1, 2))] * (dice.random() < 0.3)
        return
    if vendors and dice.random() < 0.6:
        requests = {"cpu": 1, e.DEVICES[dice.choice(vendors)]: dice.choice((1, 1, 1, 2))}
    match dice.choice(("service",) * (2 if theme == "grow" else 6) + ("job", "gang")):
        case "service":
            yield at, e.service, name, count, requests
            if dice.random() < 0.4:
                yield at, e.disruption_budget, name, dice.choice((0, 1, 1, 2))
            if dice.random() < 0.4:
                yield at + dice.choice((3, dice.randrange(_SPAN))), e.service, name, dice.randint(0, 6), requests
        case "job":
            yield at, e.job, name, count, requests, dice.randrange(30, _SPAN)
        case "gang":
            yield at, e.gang, name, count + 1, requests
            if dice.random() < 0.4:
                yield at + dice.randrange(60, 2 * _SPAN), e.ends, name


def _fault(dice, theme, names):
    long, node, name = dice.choice((30, 120, 400)), dice.randrange(9), dice.choice(names)
    server, kind = dice.choice(("kube", "aws")), dice.choice(("pods", "nodes", "budgets"))
    flaws = dice.choices(("register", "ready", "devices", 170), k=dice.randint(1, 2))
    short = dice.choice(([name], names))
    shortages = [(b.shortage, each, dice.randint(0, 2), dice.choice((120, 400))) for each in short]
    anywhere = [
        [(f.errors, server, long, dice.choice((0.2, 0.5, 1)))],
        [(f.lost_replies, server, long)],
        [(f.slow_calls, long)],
        [(f.watch_stalls, kind, dice.choice((5, 30, 75)))],
        [(f.watch_expires, kind, dice.choice((1, 30, 200)))],
        [(f.aws_reads_lag, dice.choice((3, 20)), 400)],
        [(f.aws_reads_lag, 20, 400), (f.lost_replies, "aws", long)],
        [(b.spot_reclaim, node, dice.choice((0, 120)))],
        [(b.node_flaps, node, dice.randint(1, 3), dice.choice((5, 40, 100)))],
        [(b.node_dies, node)],
        [(b.plugin_dies, node, dice.choice((0, 40, 300)))],
        [(f.clock_jumps, dice.choice((-600, -90, 90, 600)), long)],
        [(f.lease_is_unreachable, dice.choice((30, 100)))],
        [(f.freezes, dice.choice((45, 70)))],
        [(dice.choice((f.is_stopped, f.is_killed)),)],
        [(f.person_resizes, name, dice.choice((-2, -1, 1, 3)))],
        [(f.person_deletes, name)],
        [(f.person_cordons, node)],
    ]
    growing = [
        shortages,
        [*shortages, (f.person_protects, node)],
        [*shortages, (b.capacity_returns_mid_withdrawal,)],
        [*shortages, (b.capacity_returns_mid_withdrawal,)],
        [(b.duds, each, *flaws) for each in short],
        [(b.joins_late_and_unseen, each, dice.choice((200, 230))) for each in short],
        [(b.plugins_are_late, dice.choice((100, 200, 300)), long)],
    ]
    shrinking = [
        [(f.aws_reads_lag, 20, 120), (b.spot_reclaims_all, name)],
        [(b.evictions_stick, long)],
        [(b.finalizers_stick, long)],
        [(b.pod_lands_with_the_taint,)],
        [(b.pod_lands_as_the_last_one_leaves,)],
        [(b.pod_is_pinned_unseen, dice.choice((0, 0, 1, 2)))],
        [(b.budget_is_spent, dice.choice((30, 120, 400)), dice.choice((0, 0, 1)))],
    ]
    if dice.random() < 0.5:
        own = {"grow": growing, "shrink": shrinking}.get(theme, growing + 2 * shrinking)
        return [(dice.choice((0, 0, 0, dice.randrange(_SPAN))), *each) for each in dice.choice(own)]
    at = dice.choice((0, 0, dice.randrange(_SPAN)))
    write = dice.choice(_WRITES.get(theme, (RESIZE, MARK, EVICT, TERMINATE)))
    timing = (at, f.upon, write, dice.choice((0, 0, 3, 60))) if dice.random() < 0.7 else (dice.randrange(_SPAN),)
    return [(*timing, *each) for each in dice.choice(anywhere)]
