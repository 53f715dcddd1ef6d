"""The writes that change a group's size, each after a fresh read.

AWS has no conditional write, and when the desired capacity drops below the instances it picks its own victims and
ends them undrained. So capacity that was never filled is withdrawn with the running instances protected.
"""

import threading
from collections.abc import Callable
from contextlib import suppress

from trimtab.cloud.aws.activities import READ_LAG
from trimtab.cloud.aws.asg import Json, live_instances
from trimtab.cloud.aws.denials import degraded
from trimtab.cloud.aws.own_writes import OwnWrites
from trimtab.cloud.aws.progress import Progress
from trimtab.cloud.aws.protection import Protection, Protections
from trimtab.cloud.aws.session import Session
from trimtab.cloud.aws.units import Units
from trimtab.cloud.writes import nothing_written
from trimtab.model.errors import Forbidden, NotFound, Refused, TrimtabError, TryLater
from trimtab.model.group import Oddity
from trimtab.model.notebook import Notebook

_BATCH = 50
"""The most instances that one call can protect."""
_LONGEST_HOLD = 5 * READ_LAG
"""How long our protection may keep a group above its desired capacity."""


class Sizing:
    def __init__(
        self, session: Session, progress: Progress, units: Callable[[Json], Units], notebook: Notebook | None
    ) -> None:
        self._session, self._progress, self._units = session, progress, units
        self._protections = Protections(session, notebook)
        self._lifted: dict[str, Protection] = {}
        self.own_writes = OwnWrites(session.clock)
        self._locks: dict[str, threading.Lock] = {}
        self.oddities: list[Oddity] = []

    def resize(self, group: str, expected: int, size: int) -> None:
        with self._lock(group):
            asg, units = self._read_expecting(group, expected, size)
            if size < expected:
                self._withdraw(asg, expected, size)
            else:
                self._progress.start_over(group)
                self._set_desired(group, units.desired, units.desired_for(size))

    def terminate(self, group: str, instance: str, least: Callable[[Json], int], force: bool) -> None:
        with self._lock(group):
            asg = self._read(group, self.own_writes.amended)
            units = self._units(asg)
            if instance not in units.weights:
                return
            # A weighted launch may have overshot. Left so, the decrement would have AWS end a second instance.
            overshot = units.desired < units.held and units.size == len(units.weights)
            desired = min(units.held, asg["MaxSize"]) if overshot else units.desired
            after = desired - units.weights[instance]
            if after < least(asg) and not force:
                raise Refused(f"group {group} is now at its minimum size, {least(asg)}")
            if desired != units.desired:
                self._set_desired(group, units.desired, desired)
            shrink = after >= max(least(asg), asg["MinSize"])
            with self.own_writes.changing(group, desired, after if shrink else desired, instance):
                self._session.write(
                    "autoscaling",
                    "terminate_instance_in_auto_scaling_group",
                    InstanceId=instance,
                    ShouldDecrementDesiredCapacity=shrink,
                )

    def lift_protection(self, *, patience: float = READ_LAG) -> None:
        """Undo our protection wherever AWS has had time to show a late launch, and has no instance left to end."""
        with suppress(TrimtabError):  # The next listing tries again.
            for group in self._protections.all():
                with self._lock(group), suppress(TrimtabError):
                    protection = self._protections.all().get(group)
                    if protection and self._session.clock() >= protection.since + patience:
                        self._lift(group, protection)

    def _lift(self, group: str, protection: Protection) -> None:
        with suppress(NotFound, Forbidden):  # A crash may have left a note of what AWS then refused.
            asg = self._read(group)
            live, units = live_instances(asg).values(), self._units(asg)
            if units.size < len(live):
                stuck = all(each.get("ProtectedFromScaleIn") for each in live)
                if not (stuck and self._session.clock() > protection.since + _LONGEST_HOLD):
                    return
                # AWS has none that it may end. If we lowered the size, a protected instance slipped in, and is kept.
                # If someone else did, we must not defy them for ever.
                if self.own_writes.may_have_set(group, units.desired):
                    self._set_desired(group, units.desired, min(units.held, asg["MaxSize"]))
            states = {each["InstanceId"]: each["LifecycleState"] for each in asg["Instances"]}
            running = (each for each in protection.instances if states.get(each) in ("InService", "Standby"))
            try:
                self._protect(group, sorted(running), False)
            finally:
                self._lifted[group] = Protection(self._session.clock(), protection.instances)
        self._protections.set(group, None)

    def _withdraw(self, asg: Json, expected: int, size: int) -> None:
        """Give up capacity that was asked for and never launched."""
        group = asg["AutoScalingGroupName"]
        with nothing_written():  # The size has not been touched.
            with suppress(Forbidden):  # The listing reports it.
                if self._progress.launching(asg):
                    raise TryLater(f"group {group} is launching an instance")
            protected = self._protect_running(asg)
        _, units = self._read_expecting(group, expected, size)
        desired = units.desired_for(size)
        self._set_desired(group, units.desired, desired)
        if size == len(units.weights):
            self._progress.start_over(group)
        if not protected:
            # AWS takes some seconds to choose a victim. Keeping an instance that slipped in leaves it none to choose.
            with suppress(TrimtabError):
                after = self._units(self._read(group))
                if after.desired == desired and len(after.weights) > size:
                    self._set_desired(group, desired, after.held)

    def _protect_running(self, asg: Json) -> bool:
        """False if AWS does not allow it."""
        group = asg["AutoScalingGroupName"]
        before = self._protections.all().get(group)
        in_service = {name: each for name, each in live_instances(asg).items() if each["LifecycleState"] == "InService"}
        exposed = {name for name, each in in_service.items() if not each.get("ProtectedFromScaleIn")}
        lifted = self._lifted.get(group)
        if lifted and self._session.clock() < lifted.since + READ_LAG:
            exposed |= lifted.instances & in_service.keys()  # The read may be from before that.
        if exposed or before:
            # Noted first, since a call with no answer may still have taken effect.
            ours = frozenset(exposed).union(before.instances if before else ())
            self._protections.set(group, Protection(self._session.clock(), ours))
        try:
            self._protect(group, sorted(exposed), True)
        except Forbidden as error:
            if not before:
                self._protections.set(group, None)
            loss = "an instance that launches just as unfilled capacity is withdrawn may make AWS end a busy node"
            self.oddities = [degraded(group, error, loss)]
            return False
        except Refused as error:
            raise TryLater(f"the instances of group {group} changed meanwhile ({error})") from error
        if exposed:
            self.oddities = []
        return True

    def _protect(self, group: str, instances: list[str], protected: bool) -> None:
        for start in range(0, len(instances), _BATCH):
            batch = instances[start : start + _BATCH]
            self._session.write(
                "autoscaling",
                "set_instance_protection",
                AutoScalingGroupName=group,
                InstanceIds=batch,
                ProtectedFromScaleIn=protected,
            )

    def _read_expecting(self, group: str, expected: int, size: int) -> tuple[Json, Units]:
        asg = self._read(group)
        units = self._units(asg)
        if units.size != expected:
            raise TryLater(f"group {group} was resized to {units.size} meanwhile")
        if size < min(expected, len(units.weights)):
            raise TryLater(f"group {group} has launched more instances meanwhile")
        return asg, units

    def _read(self, group: str, amend: Callable[[Json], Json] = lambda asg: asg) -> Json:
        with nothing_written():
            found: list[Json] = self._session.groups(AutoScalingGroupNames=[group])
        if not found:
            raise NotFound(f"the Auto Scaling group {group} no longer exists")
        asg = amend(found[0])
        if self.own_writes.is_stale(asg):
            raise TryLater(f"AWS does not show the last change to group {group} yet")
        return asg

    def _set_desired(self, group: str, before: int, desired: int) -> None:
        with self.own_writes.changing(group, before, desired):
            self._session.write(
                "autoscaling",
                "set_desired_capacity",
                AutoScalingGroupName=group,
                DesiredCapacity=desired,
                HonorCooldown=False,
            )

    def _lock(self, group: str) -> threading.Lock:
        return self._locks.setdefault(group, threading.Lock())
