"""A seeded cluster of lightly used nodes, with a little of everything that bears on a plan, and changes to it."""

import random

from msgspec.structs import replace

from tests.builders import (
    GPU,
    HOSTNAME,
    NOW,
    ZONE,
    apart,
    budget,
    daemon_set,
    group,
    node,
    pod,
    spread,
    store_of,
    together,
)
from tests.headroom.objects import BUFFERS, QUOTAS, buffer, quota
from trimtab.model.dra import DeviceSlice, SliceDevice
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import Interruption, Listing
from trimtab.model.objects import KINDS, Drop
from trimtab.model.policy import Bounds, Policy
from trimtab.model.storage import AttachLimits, Attachment, Disk, Volume, VolumeClaim, VolumeRef
from trimtab.model.taint import CANDIDATE_TAINT

KINDS_BY_GROUP = {"a": "m5.xlarge", "b": "m5.xlarge", "c": "g4dn.xlarge"}
"""Each group is named for its zone."""
APPS = "uvwxyz"


class RandomCluster:
    def __init__(self, seed):
        self.dice = dice = random.Random(seed)
        self.now = NOW
        self.settings = {
            **BUFFERS,
            **QUOTAS,
            "ignore_daemonsets_utilization": dice.random() < 0.3,
            "max_bulk_soft_taint_count": dice.choice([10, 10, 0]),
            "cores_total": Bounds(dice.choice([0, 0, 20]), 1000),
        }
        self.policy, self.store = Policy(**self.settings), store_of([], **self.settings)
        self._names = [f"{dice.choice('abc')}{number}" for number in range(dice.randint(4, 14))]
        self._rules = {app: self._draw_rules(app) for app in APPS}
        self.store.put([self._node(name) for name in self._names])
        self.store.put(AttachLimits(name, FrozenMap({"disks": 2})) for name in self._names)
        self.store.put([daemon_set("logs", {"cpu": "100m"}), quota({"cpu": 60})])
        if dice.random() < 0.4:
            self.store.put(buffer(dice.randint(1, 3), {"cpu": dice.choice([1, 2])}, **self._rules["u"]))
        for _ in range(dice.choice([2, 2, 3]) * len(self._names)):
            self._put_pod()
        self._list_groups()

    def rebuilt(self):
        """A store that has never made a plan."""
        store = store_of([[*self.store.all(kind).values()] for kind in KINDS], **self.settings)
        store.cloud = self.store.cloud
        return store

    def change(self):
        """One thing only, so that no other change hides a result that was kept for too long."""
        changes = (self._put_pod, self._put_node, self._put_other, self._drop, self._list_groups, self._wait)
        self.dice.choice(changes)()

    def _draw_rules(self, app):
        dice = self.dice
        key, other = dice.choice([HOSTNAME, ZONE]), dice.choice(APPS)
        return dice.choice(
            [
                {},
                {},
                {"nodeSelector": {ZONE: "us-east-1a"}},
                {"preemptionPolicy": "Never"},
                {"affinity": apart(key, app=app)},
                {"affinity": apart(key, app=other)},
                {"affinity": together(ZONE, app=other)},
                {"topologySpreadConstraints": spread(key, dice.randint(1, 2), app=dice.choice([app, app, other]))},
                {"topologySpreadConstraints": spread(fields={"minDomains": 3}, app=app), "affinity": apart(app=app)},
            ]
        )

    def _node(self, name):
        dice, taints = self.dice, [{"key": CANDIDATE_TAINT, "effect": "PreferNoSchedule", "value": "1"}]
        odd = [{"age": 30}, {"age": 30, "ready": False}, {"ready": False}, {"taints": taints}]
        odd += [{"unschedulable": True}, {"offers": {"cpu": "2"}}, {"labels": {HOSTNAME: "shared"}}]
        details = {"devices": dice.random() < 0.7} | (dice.choice(odd) if dice.random() < 0.25 else {})
        return node(name, KINDS_BY_GROUP[name[0]], zone=name[0], **details)

    def _put_node(self):
        self.store.put([self._node(self.dice.choice(self._names))])

    def _put_pod(self):
        dice = self.dice
        app, name, home = dice.choice(APPS), f"p{dice.randrange(60)}", dice.choice(self._names)
        asks = {"cpu": dice.choice([0.2, 0.2, 0.7, 1.5])} | ({GPU: 1} if home[0] == "c" and dice.random() < 0.1 else {})
        made = pod(name, asks, on=home, labels={"app": app}, **self._rules[app])
        if dice.random() < 0.2:
            disk = Volume(name, disk=Disk("disks", name if dice.random() < 0.9 else "shared"))
            self.store.put([disk, VolumeClaim(made.key, volume=name, bound=True)])
            made = replace(made, volumes=(VolumeRef(name),))
        elif dice.random() < 0.1:
            made = pod(name, asks, on=home, owner="DaemonSet")
        odd = [{"deleted": self.now}, {"node": "", "nominated": home}, {"node": "", "unschedulable": True}]
        self.store.put([replace(made, **dice.choice(odd)) if dice.random() < 0.1 else made])

    def _put_other(self):
        dice, home = self.dice, self.dice.choice(self._names)
        with_gpu = dice.choice([name for name in self._names if name[0] == "c"] or [home])
        others = [
            budget(dice.choice("ab"), dice.randint(0, 3), app=dice.choice(APPS)),
            Attachment(f"t{dice.randrange(4)}", home, "disks", f"p{dice.randrange(60)}"),
            DeviceSlice(with_gpu, "gpu.nvidia.com", with_gpu, node=with_gpu, devices=(SliceDevice("gpu-0"),)),
            quota({"cpu": dice.randint(20, 80)}),
        ]
        self.store.put([dice.choice(others)])

    def _drop(self):
        kind = self.dice.choice([kind for kind in KINDS if self.store.all(kind)])
        self.store.apply(Drop(kind, self.dice.choice(sorted(self.store.all(kind)))))

    def _list_groups(self):
        groups = []
        for zone, kind in KINDS_BY_GROUP.items():
            made = group(zone, kind, zones=zone, members=[name for name in self._names if name[0] == zone])
            odd = [{"leaving": True}, {"outdated": True}, {"interruption": Interruption("reclaim")}]
            listed = (replace(i, **self.dice.choice(odd)) if self.dice.random() < 0.05 else i for i in made.instances)
            groups.append(replace(made, instances=tuple(listed)))
        self.store.cloud = Listing(tuple(groups))

    def _wait(self):
        self.now += self.dice.choice([10, 100, 1000])
