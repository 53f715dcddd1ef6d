"""Reading the EventBridge events that tell of an instance's end."""

import math
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import NamedTuple

import msgspec
from msgspec import Struct, field

from trimtab.model.group import Interruption

_SPOT_NOTICE = 120
_DAY = 24 * 3600


class Notice(NamedTuple):
    instance: str
    topic: str
    """A later notice on the same instance and topic replaces this one."""
    sent: float
    interruption: Interruption | None
    """None calls the topic off."""
    expires: float = math.inf


class _Entity(Struct, rename="camel"):
    entity_value: str = ""
    status: str = ""


class _Detail(Struct, rename="camel"):
    instance: str = field(default="", name="instance-id")
    state: str = ""
    service: str = ""
    event_arn: str = ""
    event_type_category: str = ""
    status_code: str = ""
    start_time: str = ""
    end_time: str = ""
    affected_entities: list[_Entity] = []


class _Event(Struct):
    source: str
    kind: str = field(name="detail-type")
    detail: _Detail
    time: datetime | None = None


def decode_notices(body: str, sent: float) -> list[Notice]:
    """Empty for junk and for events of other kinds."""
    try:
        event = msgspec.json.decode(body, type=_Event)
        if event.source == "aws.health":
            return _maintenance(event.detail, sent)
    except (ValueError, OverflowError, RecursionError):
        return []
    instance = event.detail.instance
    match event.source, event.kind:
        case "aws.ec2", "EC2 Spot Instance Interruption Warning":
            deadline = (event.time.timestamp() if event.time else sent) + _SPOT_NOTICE
            return [Notice(instance, "reclaim", sent, Interruption("reclaim", deadline))]
        case "aws.ec2", "EC2 Instance Rebalance Recommendation":
            return [Notice(instance, "advice", sent, Interruption("advice"))]
        case "aws.ec2", "EC2 Instance State-change Notification" if event.detail.state not in ("pending", "running"):
            # Only a reason to look. A warm pool stops instances that later join the group.
            return [Notice(instance, "state", sent, None, expires=0)]
    return []


def _maintenance(detail: _Detail, sent: float) -> list[Notice]:
    if (detail.service, detail.event_type_category) != ("EC2", "scheduledChange"):
        return []
    start = parsedate_to_datetime(detail.start_time).timestamp()
    # An instance outlives a reboot, so the notice must end by itself.
    end = parsedate_to_datetime(detail.end_time).timestamp() if detail.end_time else start
    expires = end if end > start else start + _DAY
    notices = []
    for entity in detail.affected_entities:
        called_off = detail.status_code == "closed" or entity.status == "RESOLVED"
        interruption = None if called_off else Interruption("maintenance", start)
        notices.append(Notice(entity.entity_value, detail.event_arn, sent, interruption, expires))
    return notices
