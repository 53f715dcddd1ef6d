"""trimtab's side of the comparison: the production codec, store and rules, asked about one pod at a time."""

import json
from contextlib import contextmanager

import numpy as np

from trimtab.accelerators.vendors import bundled_vendors
from trimtab.fit import trial
from trimtab.kube.cel.evaluate import matches
from trimtab.kube.codec.kinds import POD, RESOURCES
from trimtab.model.objects import Drop, Put, Release
from trimtab.model.pod import Pod
from trimtab.model.policy import Policy
from trimtab.state.store import Store

RULES = tuple(rule.name for rule in (*trial.NODE_RULES, *trial.RULES))
_BY_KIND = {resource.name: resource for resource in RESOURCES}


def _decode(resource, body):
    decoded, _, fault = resource.read(json.dumps(body).encode())
    assert not fault, fault
    return decoded


class Cluster:
    def __init__(self, objects, minor):
        # The scheduler is asked with preemption off, so no pod may count as expendable.
        self._store = Store(Policy(expendable_pods_priority_cutoff=-(1 << 31)), bundled_vendors(), matches)
        self._store.apply(Release(minor))
        self._store.put(_decode(_BY_KIND[each["kind"]], each) for each in objects if each["kind"] in _BY_KIND)

    @contextmanager
    def _asking(self, probe):
        pod = _decode(POD, probe)
        self._store.apply(Put(pod))
        try:
            snapshot = self._store.snapshot()
            yield trial.Trial(snapshot, []), snapshot.shape_of(pod), snapshot.nodes.rows
        finally:
            self._store.apply(Drop(Pod, pod.key))

    def refusals(self, probe):
        with self._asking(probe) as (asked, shape, rows):
            return {name: frozenset(rule for rule, _ in asked.refusals(shape, row)) for name, row in rows.items()}

    def feasible(self, probe):
        """By placing the pod on each node in turn, as the planner would. `room` must say the same."""
        with self._asking(probe) as (asked, shape, rows):
            room, placed = asked.room(shape, np.arange(len(rows))), set()
            for name, row in rows.items():
                with asked.what_if():
                    if asked.place(shape, 1, np.array([row])).total:
                        placed.add(name)
            assert placed == {name for name, row in rows.items() if room[row]}
            return placed


@contextmanager
def broken(rule):
    whole = trial.NODE_RULES, trial.RULES
    trial.NODE_RULES, trial.RULES = ([each for each in rules if each.name != rule] for rules in whole)
    try:
        yield
    finally:
        trial.NODE_RULES, trial.RULES = whole
