"""Where a process meets the simulated servers. The Lease and the AWS adapter's writes are trimtab's own code."""

import copy
from functools import partial
from types import SimpleNamespace

from trimtab.cloud.aws.progress import Progress
from trimtab.cloud.aws.session import Session
from trimtab.cloud.aws.sizing import Sizing
from trimtab.cloud.aws.units import units_of
from trimtab.model.errors import NotFound, Unreachable
from trimtab.model.group import Listing


class Leases:
    """As much of the API server as a Lease needs."""

    def __init__(self, clock):
        self._clock, self._lease = clock, None
        self.away_until = self.renewed_at = 0

    @property
    def holder(self):
        return self._lease["spec"]["holderIdentity"]

    def get_object(self, path):
        if self._clock.now < self.away_until:
            raise Unreachable("the API server does not answer")
        if not self._lease:
            raise NotFound(path)
        return copy.deepcopy(self._lease)

    def write(self, method, path, body):
        self._lease, self.renewed_at = body, self._clock.now

    def offer_to(self, rival):
        if self._lease and self._clock.now > self.renewed_at + self._lease["spec"]["leaseDurationSeconds"]:
            self._lease["spec"] |= {"holderIdentity": rival, "renewTime": str(self._clock.now)}


class Kube:
    """The Cluster protocol. A call that is many writes on a real server is many here, and a crash can split it."""

    def __init__(self, cluster, wire, fence):
        self._cluster, self._wire, self._fence = cluster, wire, fence

    def __getattr__(self, name):
        act = getattr(self._cluster, name)
        if name.startswith(("read", "load")):
            return partial(self._wire.read, "kube", act)

        def write(first, *rest):
            for part in [[each] for each in first] if isinstance(first, list | tuple) else [first]:
                self._fence()
                self._wire.write("kube", name, act, part, *rest)

        return write


class _Client:
    """In boto3's place."""

    def __init__(self, cloud, wire):
        self._cloud, self._wire = cloud, wire

    def __getattr__(self, name):
        act = getattr(self._cloud, name)
        if name.startswith("describe"):
            return partial(self._wire.read, "aws", act)
        return partial(self._wire.write, "aws", name, act)

    def get_paginator(self, action):
        return SimpleNamespace(paginate=self._pages)

    def _pages(self, AutoScalingGroupNames, MaxRecords):
        """A group to a page, so that a listing can break off half way, or mix two moments."""
        for name in AutoScalingGroupNames:
            past = self._wire.read("aws", self._cloud.read)
            if name in past.groups:
                yield {"AutoScalingGroups": [self._cloud.describe(past, name)]}


class _Session(Session):
    def __init__(self, client, fence, clock):
        self._boto, self._before_write, self.clock = client, fence, clock

    def _client(self, service, region="", *, retries):
        return self._boto


class Aws:
    """The AWS provider without its look-ups: the simulated groups already say what they launch."""

    def __init__(self, cloud, names, wire, fence, clock, notebook):
        self._names, self._session = names, _Session(_Client(cloud, wire), fence, clock)
        self._progress = Progress(self._session)
        self._sizing = Sizing(self._session, self._progress, partial(units_of, kinds=tuple), notebook)
        self.resize = self._sizing.resize

    def list_groups(self):
        found = {asg["AutoScalingGroupName"]: asg for asg in self._session.groups(AutoScalingGroupNames=self._names)}
        found = self._sizing.own_writes.newest(found)
        self._sizing.lift_protection()
        return Listing(tuple(self._progress.apply(asg["group"], asg, (), []) for asg in found.values()))

    def terminate(self, group, instance, force=False):
        self._sizing.terminate(group, instance, lambda asg: asg["group"].min_size, force)

    def close(self):
        self._sizing.lift_protection(patience=0)
