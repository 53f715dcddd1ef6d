"""The settings that one group may make for itself, as Cluster Autoscaler spells them in tags and annotations."""

import re
from collections.abc import Callable

from trimtab.model.duration import parse_duration
from trimtab.model.errors import BadInput
from trimtab.model.wording import closest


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
"""The fields of `Policy` that a group can set, by that spelling."""


def read_option(name: str, text: str) -> dict[str, float]:
    if name not in OPTIONS:
        close = closest(name, OPTIONS)
        fix = f"did you mean {close}?" if close else f"use one of {', '.join(OPTIONS)}"
        raise BadInput(f"there is no such option; {fix}")
    return {OPTIONS[name]: _FIELDS[OPTIONS[name]](text)}
