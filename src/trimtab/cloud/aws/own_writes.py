"""AWS may answer a read from before a write of ours, even after another read has shown that write.

Acting on such a read would repeat the write, or undo it. So each is remembered for as long as reads may trail.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from trimtab.cloud.aws.activities import READ_LAG
from trimtab.cloud.aws.asg import Json, live_instances
from trimtab.model.errors import Refused, TryLater


class _Write(NamedTuple):
    at: float
    before: int
    after: int
    """These two are desired capacities."""
    ended: str
    """The instance that it terminated, if any."""
    answered: bool = False


class OwnWrites:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._writes: dict[str, tuple[_Write, ...]] = {}
        self._listed: dict[str, Json] = {}

    @contextmanager
    def changing(self, group: str, before: int, after: int, ended: str = "") -> Iterator[None]:
        """Around a write that takes the desired capacity from one value to another, and may end an instance."""
        known, earlier = self._writes.get(group, ()), self._recent(group)
        write = _Write(self._clock(), before, after, ended)
        self._writes[group] = (*earlier, write)
        try:
            yield
        except (Refused, TryLater):
            self._writes[group] = known
            raise
        except Exception:  # It may have taken effect, as late as now.
            self._writes[group] = (*earlier, write._replace(at=self._clock()))
            raise
        self._writes[group] = (*earlier, write._replace(at=self._clock(), answered=True))

    def may_have_set(self, group: str, desired: int) -> bool:
        """Could that be the desired capacity as we left it? What an earlier process wrote is not known."""
        last = self._writes.get(group, ())[-1:]
        return all(desired == each.after or (desired == each.before and not each.answered) for each in last)

    def is_stale(self, asg: Json) -> bool:
        """Is this reading of the group from before one of our recent writes?"""
        if not (writes := self._recent(asg["AutoScalingGroupName"])):
            return False
        live, desired = live_instances(asg), asg["DesiredCapacity"]
        if any(each.ended in live for each in writes if each.ended):
            return True
        return desired != writes[-1].after and any(each.before == desired for each in writes if not each.ended)

    def amended(self, asg: Json) -> Json:
        """With the writes that AWS has confirmed, so that one termination need not wait for the last to show."""
        writes = self._recent(asg["AutoScalingGroupName"])
        if not (self.is_stale(asg) and all(each.answered for each in writes)):
            return asg
        ended = {each.ended for each in writes}
        left = [each for each in asg["Instances"] if each["InstanceId"] not in ended]
        return {**asg, "DesiredCapacity": writes[-1].after, "Instances": left}

    def newest(self, found: dict[str, Json]) -> dict[str, Json]:
        """A listing, with the last one standing in for each group that has gone back in time."""
        self._listed = {name: self._listed.get(name, asg) if self.is_stale(asg) else asg for name, asg in found.items()}
        return self._listed

    def _recent(self, group: str) -> tuple[_Write, ...]:
        return tuple(each for each in self._writes.get(group, ()) if self._clock() < each.at + READ_LAG)
