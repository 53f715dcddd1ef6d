"""The priority expander's order of groups. A broken ConfigMap changes nothing: the last good one stays in force."""

from functools import lru_cache
from re import Pattern

import re2

from trimtab.model.controls import Priorities, Tiers
from trimtab.model.errors import BadInput
from trimtab.model.group import Oddity
from trimtab.model.plan import Ranking
from trimtab.plan.nodes.fleet import Fleet


@lru_cache(maxsize=4096)
def pattern(text: str) -> Pattern[str]:
    """RE2, as in Go, so that existing patterns mean the same and none can stall the loop."""
    options = re2.Options()
    options.log_errors = False
    try:
        compiled: Pattern[str] = re2.compile(text, options)
    except (re2.error, UnicodeError) as error:
        raise BadInput(f"{text!r} is not a regular expression; for any text write .*, not *") from error
    return compiled


def tiers_in_force(source: Priorities | None, last_good: Tiers) -> Tiers:
    return () if source is None else last_good if source.fault else source.tiers


def rank(fleet: Fleet, source: Priorities | None, tiers: Tiers) -> Ranking:
    if source is None or source.fault:
        effect = "its last good version stays in force" if tiers else "until then, all groups rank alike"
        fault = source.fault if source else "there is none; create cluster-autoscaler-priority-expander in --namespace"
        fleet.oddities.append(Oddity("the priority ConfigMap", f"{fault}; {effect}"))
    found = ((pool.group.name, _rank(pool.group.name, tiers)) for pool in fleet.pools)
    return Ranking({name: priority for name, priority in found if priority is not None}, source)


@lru_cache(maxsize=4096)
def _rank(group: str, tiers: Tiers) -> int | None:
    return next((priority for priority, texts in tiers if any(pattern(each).search(group) for each in texts)), None)
