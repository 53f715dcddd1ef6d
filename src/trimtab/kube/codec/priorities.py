"""The priority expander's ConfigMap."""

import yaml

from trimtab.kube.codec import wire
from trimtab.model.controls import Priorities, Tiers
from trimtab.model.errors import BadInput
from trimtab.model.selector import whole_number
from trimtab.plan.up.ranking import pattern

NAME = "cluster-autoscaler-priority-expander"
_FORM = 'map whole numbers to lists of patterns, like 10: [".*spot.*"]'


def decode_priorities(config_map: wire.ConfigMap) -> Priorities:
    meta = config_map.metadata
    try:
        return Priorities(meta.key, read_tiers((config_map.data or {}).get("priorities", "")), uid=meta.uid)
    except BadInput as error:
        return Priorities(meta.key, fault=str(error), uid=meta.uid)


def read_tiers(text: str) -> Tiers:
    try:
        # Nodes, not values: a loader would drop a repeated priority, and read the pattern 1.10 as a number.
        document = yaml.compose(text, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        mark = getattr(error, "problem_mark", None)
        raise BadInput(
            f"`priorities` is not valid YAML{f' at line {mark.line + 1}' if mark else ''}; {_FORM}"
        ) from error
    if not isinstance(document, yaml.MappingNode) or not document.value:
        raise BadInput(f"`priorities` is missing or is not a map; {_FORM}")
    tiers: dict[int, tuple[str, ...]] = {}
    for key, listed in document.value:
        priority = whole_number(key.value) if isinstance(key, yaml.ScalarNode) else None
        entries = (
            listed.value if isinstance(listed, yaml.SequenceNode) else [listed] * (not listed.tag.endswith("null"))
        )
        if priority is None or listed in entries or not all(isinstance(each, yaml.ScalarNode) for each in entries):
            raise BadInput(f"line {key.start_mark.line + 1} of `priorities` is wrong; {_FORM}")
        tiers[priority] = (*tiers.get(priority, ()), *(pattern(each.value).pattern for each in entries))
    return tuple(sorted(tiers.items(), reverse=True))
