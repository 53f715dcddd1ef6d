"""Cluster Autoscaler's `node-template` tags: what a user declares about a group's nodes."""

import difflib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import cast, get_args

from trimtab.model.duration import parse_duration
from trimtab.model.errors import BadInput
from trimtab.model.quantity import parse_amount
from trimtab.model.taint import Effect, Taint

PREFIX = "k8s.io/cluster-autoscaler/node-template/"


@dataclass
class Declared:
    labels: dict[str, str] = field(default_factory=dict)
    from_eks: dict[str, str] = field(default_factory=dict)
    """Cluster Autoscaler makes labels of these too. No user declared them, and no node is expected to have them."""
    taints: list[Taint] = field(default_factory=list)
    resources: dict[str, int] = field(default_factory=dict)
    options: dict[str, float] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)


def read_tags(tags: Mapping[str, str]) -> Declared:
    declared = Declared()
    for key, value in sorted(tags.items()):
        family, _, name = key.removeprefix(PREFIX).partition("/") if key.startswith(PREFIX) else ("", "", "")
        try:
            if key.startswith("eks:"):
                declared.from_eks[key.removeprefix("eks:")] = value
            elif name and family == "label":
                declared.labels[name] = value
            elif name and family == "taint":
                declared.taints.append(_taint(name, value))
            elif name and family == "resources":
                declared.resources[name] = parse_amount(name, value)
            elif family == "autoscaling-options":
                declared.options |= _option(name, value)
        except BadInput as error:
            declared.problems.append(f"the tag {key} is ignored: {error}")
    return declared


def _taint(key: str, text: str) -> Taint:
    value, colon, effect = text.partition(":")
    if not colon or effect not in get_args(Effect):
        raise BadInput(f"{text!r} is not VALUE:EFFECT; write it like true:NoSchedule or :NoSchedule")
    return Taint(key, cast(Effect, effect), value)


def _threshold(text: str) -> float:
    if not re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?", text) or float(text) > 2:
        raise BadInput(f"{text!r} is not a number from 0 to 2; write it like 0.5")
    return float(text)


def _switch(text: str) -> bool:
    if text.lower() not in ("1", "t", "true", "0", "f", "false"):
        raise BadInput(f"{text!r} is neither true nor false; write one of them")
    return text.lower() in ("1", "t", "true")


_FIELDS: dict[str, Callable[[str], float]] = {
    "scale_down_utilization_threshold": _threshold,
    "scale_down_gpu_utilization_threshold": _threshold,
    "scale_down_unneeded_time": parse_duration,
    "scale_down_unready_time": parse_duration,
    "ignore_daemonsets_utilization": _switch,
    "max_node_provision_time": parse_duration,
    "max_node_startup_time": parse_duration,
    "gang_hold_time": parse_duration,
}
OPTIONS = {name.replace("_", ""): name for name in _FIELDS}
"""The fields of `Policy` that a tag can set, by their spelling in a tag."""


def _option(name: str, text: str) -> dict[str, float]:
    if name not in OPTIONS:
        close = difflib.get_close_matches(name.lower(), OPTIONS, n=1)
        fix = f"did you mean {close[0]}?" if close else f"use one of {', '.join(OPTIONS)}"
        raise BadInput(f"there is no such option; {fix}")
    return {OPTIONS[name]: _FIELDS[OPTIONS[name]](text)}
