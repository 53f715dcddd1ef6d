"""EC2 Auto Scaling as it really behaves: it launches in its own time, ends instances of its own choice when the size
drops, and may answer a read from the past."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import NamedTuple

from botocore.exceptions import ClientError
from msgspec.structs import replace

from trimtab.accelerators.vendors import bundled_vendors
from trimtab.model.frozen import FrozenMap
from trimtab.sim.cloud import SimCloud

_PENDING, _RETRY = 10, 60
_SOLD_OUT = "We currently do not have sufficient capacity in the Availability Zone you requested."


class Past(NamedTuple):
    at: float
    groups: dict
    protected: frozenset


def refusal(code, message="", status=400):
    return ClientError(
        {"Error": {"Code": code, "Message": message}, "ResponseMetadata": {"HTTPStatusCode": status}}, ""
    )


class AutoScaling(SimCloud):
    def __init__(self, clock, cluster, groups, dice):
        super().__init__(clock, cluster, groups, bundled_vendors())
        self._dice = dice
        self.born = {}
        self.protected = frozenset()
        self.may_protect = True
        self.lag = 0
        """How far back a read may be."""
        self.duds = defaultdict(list)
        """By group, what is wrong with its next instances: seconds late, or never "register", "ready" or "devices"."""
        self.on_late_boot = lambda: None
        self.on_scale_in = lambda group, instance: None
        self._activities = {name: [] for name in self.groups}
        self._history, self._shown = [], {}

    def remember(self):
        now = Past(self._clock.now, dict(self.groups), self.protected)
        if not self._history or now[1:] != self._history[-1][1:]:
            self._history.append(now)

    def read(self):
        self.remember()
        at = self._clock.now - (self._dice.uniform(0, self.lag) if self.lag and self._dice.random() < 0.6 else 0)
        return next((each for each in reversed(self._history) if each.at <= at), self._history[0])

    def describe(self, past, name):
        group = past.groups[name]
        self._shown[name] = group.size
        instances = [
            {
                "InstanceId": each.id,
                "LifecycleState": "Pending" if self._clock.now < self.born[each.id] + _PENDING else "InService",
                "ProtectedFromScaleIn": each.id in past.protected,
                "HealthStatus": "Healthy",
            }
            for each in group.instances
        ]
        # AWS's own bounds are wide, as under --nodes, so that it is trimtab that has to keep the group's.
        sizes = {"DesiredCapacity": group.size, "MinSize": 0, "MaxSize": 1000}
        return {"AutoScalingGroupName": name, "Instances": instances, **sizes, "group": group}

    def misled(self, name):
        """Did the last read of the group show another size than it has?"""
        return self._shown.get(name) != self.groups[name].size

    def has_failed(self, name):
        """Lately enough for trimtab to go by it."""
        recent = (each for each in self._activities[name] if self._clock.now < each["StartTime"].timestamp() + 300)
        return any(each["StatusCode"] == "Failed" for each in recent)

    def delete(self, name):
        self.groups[name] = replace(self.groups[name], size=0)
        for each in self.groups[name].instances:
            self.end(name, each.id, shrink=False)
        del self.groups[name]

    def tend(self, name):
        """Bring the instances to the size."""
        while (group := self.groups.get(name)) and group.size > len(group.instances):
            if name in self.sold_out or self.stock.get(name) == 0:
                self._record(name, "Failed", "Launching a new EC2 instance.", _SOLD_OUT)
                self._clock.after(_RETRY, lambda: self.groups.get(name) is group and self.tend(name))
                return
            if name in self.stock:
                self.stock[name] -= 1
            self._launch(name)
        exposed = [each.id for each in group.instances if each.id not in self.protected] if group else []
        if exposed and group.size < len(group.instances):
            victim = self._dice.choice(exposed)
            self.on_scale_in(name, victim)
            self.end(name, victim, shrink=False)

    def end(self, name, instance, *, shrink):
        if name in self.groups:
            super().end(name, instance, shrink=shrink)

    def start(self, name, count):
        """Instances that were there before the story began."""
        delays, self.boot_delay, self.plugin_delay = (self.boot_delay, self.plugin_delay), 0, 0
        self.groups[name] = replace(self.groups[name], size=count)
        self.tend(name)
        self._clock.advance(self._clock.now)
        self.boot_delay, self.plugin_delay = delays

    def _fill(self, name):
        self._clock.after(self._dice.choice((2, 5)), lambda: self.tend(name))

    def _next_name(self, group):
        """In AWS's form, with a letter for the group."""
        return f"i-{'abcdef'[list(self._activities).index(group)]}{next(self._serials[group])}"

    def _launch(self, name):
        super()._launch(name)
        self.born[self.launched[-1]] = self._clock.now
        self._record(name, "Successful", f"Launching a new EC2 instance: {self.launched[-1]}")

    def _boot(self, group, name):
        flaw = self.duds[group.name].pop(0) if self.duds[group.name] else ""
        if isinstance(flaw, int):
            self._clock.after(flaw, lambda: self.on_late_boot())
            self._clock.after(flaw, lambda: SimCloud._boot(self, group, name))
            return
        if flaw == "register" or name in self.terminated:
            return
        if flaw == "devices":
            group = replace(group, machines=(replace(group.machines[0], devices=()),), resources=FrozenMap())
        super()._boot(group, name)
        if flaw == "ready":
            self._cluster.lose_kubelet(name)

    def _record(self, name, status, description, message=""):
        at = datetime.fromtimestamp(self._clock.now, UTC)
        activity = {"StartTime": at, "StatusCode": status, "Description": description, "StatusMessage": message}
        self._activities[name].insert(0, activity)

    def _named(self, name):
        if name not in self.groups:
            raise refusal("ValidationError", f"AutoScalingGroup name not found - {name}")
        return self.groups[name]

    # The API, by boto3's names.

    def describe_scaling_activities(self, AutoScalingGroupName, NextToken=0):
        self._named(AutoScalingGroupName)
        activities, end = self._activities[AutoScalingGroupName], NextToken + self._dice.choice((2, 100))
        return {"Activities": activities[NextToken:end], "NextToken": end if end < len(activities) else None}

    def set_desired_capacity(self, AutoScalingGroupName, DesiredCapacity, HonorCooldown=False):
        group = self._named(AutoScalingGroupName)
        self.groups[group.name] = replace(group, size=DesiredCapacity)
        self._fill(group.name)

    def terminate_instance_in_auto_scaling_group(self, InstanceId, ShouldDecrementDesiredCapacity):
        group = self.group_of(InstanceId)
        if not group:
            raise refusal("ValidationError", "Instance Id not found - No managed instance found")
        if ShouldDecrementDesiredCapacity and not group.size:
            raise refusal("ValidationError", "Terminating without replacement will violate the min size.")
        self.end(group.name, InstanceId, shrink=ShouldDecrementDesiredCapacity)

    def set_instance_protection(self, AutoScalingGroupName, InstanceIds, ProtectedFromScaleIn):
        if not self.may_protect:
            raise refusal("AccessDenied", status=403)
        if not {each.id for each in self._named(AutoScalingGroupName).instances}.issuperset(InstanceIds):
            raise refusal("ValidationError", "The instance is not part of the Auto Scaling group.")
        self.protected = (self.protected.union if ProtectedFromScaleIn else self.protected.difference)(InstanceIds)
        self._fill(AutoScalingGroupName)

    def group_of(self, instance):
        return next((each for each in self.groups.values() if any(i.id == instance for i in each.instances)), None)
