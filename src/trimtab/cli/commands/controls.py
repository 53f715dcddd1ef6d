"""What `pause`, `resume` and `forget` share: changing the controls in the status ConfigMap."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, get_args

import yaml
from msgspec.structs import replace

from trimtab.cli.flags.flag import Options
from trimtab.cli.flags.parse import suggestion
from trimtab.cli.wiring.cluster import connect_cluster, find_cluster
from trimtab.kube.codec.times import format_time
from trimtab.kube.status_map import controls, stored
from trimtab.model.controls import Controls, Direction
from trimtab.model.duration import format_duration
from trimtab.model.errors import BadInput
from trimtab.report.words import printable


def directions(options: Options) -> Sequence[Direction]:
    return get_args(Direction) if options["direction"] == "both" else [options["direction"]]


def change_controls(options: Options, groups: Sequence[str], change: Callable[[Controls], Controls]) -> Controls:
    """Returns them as they now stand."""
    seen: dict[str, str] = {}

    def edit(config_map: dict[str, Any]) -> None:
        old = controls.read_controls(config_map["data"].get(controls.KEY))
        _check_names(groups, config_map["data"].get("status", ""), old)
        controls.write_controls(config_map, change(replace(old, pauses=tuple(old.in_force(time.time())))))
        seen.update(config_map["data"])

    connect_cluster(find_cluster(options), options).edit_status(edit)
    if stored.STATE_KEY not in seen:
        where = f"{options['namespace']}/{options['status_config_map_name']}"
        advice = "check --namespace and --status-config-map-name. Cluster Autoscaler ignores this"
        print(f"trimtab: no trimtab has written to the ConfigMap {where}; {advice}", file=sys.stderr)
    return controls.read_controls(seen[controls.KEY])


def _check_names(groups: Sequence[str], status: str, old: Controls) -> None:
    """A misspelt name would leave the real group running."""
    try:
        known = [str(each["name"]) for each in yaml.safe_load(status)["nodeGroups"]]
    except (yaml.YAMLError, KeyError, TypeError):
        known = []
    paused = {pause.group for pause in old.pauses}  # One that has since been deleted can still be resumed.
    for name in groups:
        if not name or (known and name not in known and name not in paused):
            raise BadInput(f"there is no group {name!r}; {suggestion(name, known)}see the status ConfigMap for names")


def describe_pauses(controls: Controls) -> str:
    """A line for each group, or two if its directions differ in their end or reason."""
    halted: dict[tuple[str, float | None, str], list[str]] = defaultdict(list)
    for pause in sorted(controls.pauses, key=lambda each: (each.group, each.direction == "down")):
        halted[pause.group, pause.until, pause.reason].append(f"scale-{pause.direction}")
    lines = []
    for (group, until, reason), what in halted.items():
        line = f"Paused {' and '.join(what)} of {group or 'all groups'} {_how_long(until)}"
        lines.append(printable(f"{line}: {reason}" if reason else line))
    return "\n".join(lines) or "Nothing is paused."


def _how_long(until: float | None) -> str:
    if until is None:
        return "until resumed"
    return f"for {format_duration(until - time.time())}, until {format_time(until)}"
