"""What AWS is doing to each group by itself: failing to fill it, or refreshing its instances.

Both show only in the scaling activities, which cost a call for each group. So they are read only while a group is
short of instances, or when its instances change in a way that a refresh would explain.
"""

from collections.abc import Collection
from dataclasses import dataclass

from msgspec.structs import replace

from trimtab.cloud.aws.activities import (
    READ_LAG,
    Activity,
    decode_activity,
    last_failure,
    launch_failure,
    launch_under_way,
)
from trimtab.cloud.aws.asg import Json
from trimtab.cloud.aws.denials import degraded
from trimtab.cloud.aws.session import Session
from trimtab.model.errors import Forbidden, Refused, TryLater, Unreachable
from trimtab.model.group import LaunchFailure, NodeGroup, Oddity

_BEFORE_START = 300
"""How far back a failure counts in a group that has only now been seen."""
_REFRESH_PAUSE = 1800
"""How long a refresh is taken to outlast its last activity, where AWS will not say."""
_REFRESH_ENDS = ("Successful", "Failed", "Cancelled", "RollbackFailed", "RollbackSuccessful")
_MOST_PAGES = 5


@dataclass
class _Track:
    """What is remembered of one group between listings."""

    since: float
    """Failures from before this belong to an earlier request."""
    live: frozenset[str] = frozenset()
    failure: LaunchFailure | None = None
    refreshed_at: float = 0

    def start_over(self, at: float) -> None:
        self.since, self.failure = max(self.since, at), None


class Progress:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._tracks: dict[str, _Track] = {}

    def start_over(self, group: str) -> None:
        """What failed until now says nothing of the group's new size."""
        self._track(group).start_over(self._session.clock())

    def launching(self, asg: Json) -> bool:
        return launch_under_way(self._activities(asg["AutoScalingGroupName"]), asg, self._session.clock())

    def apply(self, group: NodeGroup, asg: Json, region_zones: Collection[str], oddities: list[Oddity]) -> NodeGroup:
        track, now = self._track(group.name), self._session.clock()
        live = frozenset(each.id for each in group.instances if not each.leaving)
        short = group.size > len(live)
        if not short:
            track.start_over(now - READ_LAG)
        replacing = track.live - live or group.size < len(live) or any(each.outdated for each in group.instances)
        try:
            if short or (replacing and live != track.live):
                activities = self._activities(group.name)
                track.refreshed_at = max([track.refreshed_at, *(each.started for each in activities if each.refreshes)])
                stalled = short and not launch_under_way(activities, asg, now)
                failed = last_failure(activities, track.since) if stalled else None
                track.failure = launch_failure(failed, group, region_zones) if failed else None
            track.live = live
        except Refused as error:
            loss = "a failed launch is given up only after --max-node-provision-time, and instance refreshes go unseen"
            oddities.append(degraded(group.name, error, loss))
        except (TryLater, Unreachable):
            pass  # What was last read stands.
        if track.refreshed_at and self._refreshing(group.name, track, oddities):
            group = replace(group, cannot_shrink="an instance refresh is replacing its nodes")
        return replace(group, failure=track.failure)

    def _track(self, group: str) -> _Track:
        return self._tracks.setdefault(group, _Track(self._session.clock() - _BEFORE_START))

    def _activities(self, group: str) -> list[Activity]:
        """Running ones come first, then the newest. AWS keeps six weeks of them, and a page may be short."""
        found: list[Activity] = []
        more: Json = {}
        for _ in range(_MOST_PAGES):
            page = self._session.call("autoscaling", "describe_scaling_activities", AutoScalingGroupName=group, **more)
            found += map(decode_activity, page["Activities"])
            reached_the_past = found and not found[-1].running and found[-1].started < self._session.clock() - READ_LAG
            if reached_the_past or not page.get("NextToken"):
                break
            more = {"NextToken": page["NextToken"]}
        return found

    def _refreshing(self, group: str, track: _Track, oddities: list[Oddity]) -> bool:
        recent = self._session.clock() < track.refreshed_at + _REFRESH_PAUSE
        try:
            page = self._session.call("autoscaling", "describe_instance_refreshes", AutoScalingGroupName=group)
            running = any(each["Status"] not in _REFRESH_ENDS for each in page["InstanceRefreshes"])
        except Refused as error:
            running = recent
            if recent and isinstance(error, Forbidden):
                oddities.append(degraded(group, error, "a refresh is taken to end 30 minutes after its last activity"))
        except (TryLater, Unreachable):
            return True
        if not running:
            track.refreshed_at = 0
        return running
