"""Cluster Autoscaler's `node-template` tags: what a user declares about a group's nodes."""

from collections.abc import Mapping
from typing import cast, get_args

from msgspec import Struct

from trimtab.cloud.options import read_option
from trimtab.model.errors import BadInput
from trimtab.model.quantity import parse_amount
from trimtab.model.taint import Effect, Taint

PREFIX = "k8s.io/cluster-autoscaler/node-template/"


class Declared(Struct):
    labels: dict[str, str] = {}
    from_eks: dict[str, str] = {}
    """Cluster Autoscaler makes labels of these too. No user declared them, and no node is expected to have them."""
    taints: list[Taint] = []
    resources: dict[str, int] = {}
    options: dict[str, float] = {}
    problems: list[str] = []


def read_tags(tags: Mapping[str, str]) -> Declared:
    declared = Declared()
    for key, value in sorted(tags.items()):
        if key.startswith("eks:"):
            declared.from_eks[key.removeprefix("eks:")] = value
        if not key.startswith(PREFIX):
            continue
        family, _, name = key.removeprefix(PREFIX).partition("/")
        try:
            if name and family == "label":
                declared.labels[name] = value
            elif name and family == "taint":
                declared.taints.append(_taint(name, value))
            elif name and family == "resources":
                declared.resources[name] = parse_amount(name, value)
            elif family == "autoscaling-options":
                declared.options |= read_option(name, value)
        except BadInput as error:
            declared.problems.append(f"the tag {key} is ignored: {error}")
    return declared


def _taint(key: str, text: str) -> Taint:
    value, colon, effect = text.partition(":")
    if not colon or effect not in get_args(Effect):
        raise BadInput(f"{text!r} is not VALUE:EFFECT; write it like true:NoSchedule or :NoSchedule")
    return Taint(key, cast(Effect, effect), value)
