"""Nodes, from the wire to the model."""

import sys

from trimtab.kube.codec import annotations, wire
from trimtab.kube.codec.pods import do_not_disrupt
from trimtab.kube.codec.times import parse_time
from trimtab.model.frozen import FrozenMap, intern
from trimtab.model.node import Node
from trimtab.model.quantity import parse_resources
from trimtab.model.taint import STEERING_TAINT


def decode_node(node: wire.Node) -> Node:
    meta, status = node.metadata, node.status
    conditions = {condition.type: condition for condition in status.conditions}
    holds = {name for name, condition in conditions.items() if condition.status == "True"}
    created = parse_time(meta.creation_timestamp) if meta.creation_timestamp else 0
    changed = conditions.get("Ready", wire.Condition()).last_transition_time
    return Node(
        key=meta.name,
        allocatable=intern(parse_resources(status.capacity if status.allocatable is None else status.allocatable)),
        capacity=intern(parse_resources(status.capacity or status.allocatable or {})),
        labels=FrozenMap({sys.intern(key): sys.intern(value) for key, value in meta.labels.items()}),
        taints=intern(tuple(taint for taint in node.spec.taints if taint.key != STEERING_TAINT)),
        held=any(taint.key == STEERING_TAINT for taint in node.spec.taints),
        uid=meta.uid,
        provider_id=node.spec.provider_id,
        created=created,
        ready="Ready" in holds and not holds & {"DiskPressure", "NetworkUnavailable"},
        ready_since=parse_time(changed) if changed else created,
        cordoned=node.spec.unschedulable,
        deleted=meta.deletion_timestamp is not None,
        foreign=meta.annotations.get(annotations.MANAGED) == "false",
        suspended="Suspended" in holds,
        scale_down_disabled=meta.annotations.get(annotations.SCALE_DOWN_DISABLED) == "true",
        do_not_disrupt=do_not_disrupt(meta),
        deletion_delayed=any(key.startswith(annotations.DELAY_DELETION_PREFIX) for key in meta.annotations),
    )
