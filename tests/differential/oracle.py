"""Asks the real kube-scheduler where each probe of a generated cluster fits.

A running scheduler learns each kind through its own watch, so nothing says when it has caught up. Here
a cluster is written whole while no scheduler runs, and a new one then lists it. Nothing binds and
nothing is preempted, so the cluster stays as written and probes cannot affect one another.
"""

import json
import math
from collections.abc import Iterator
from pathlib import Path

from tests.differential import barrier
from tests.differential.extender import REJECTION, Extender
from tests.differential.generator.clusters import PROBES_PER_CLUSTER, generate
from tests.differential.generator.fixtures import fixtures
from tests.differential.generator.scene import Draft, Scene
from tests.differential.plane import Plane
from tests.differential.records import Case, Record
from tests.differential.release import Release
from tests.differential.writer import trimmed, write
from tests.rig.kube import Json
from tests.rig.tools import KUBERNETES_VERSION

RELEASE = Release.of(KUBERNETES_VERSION)

_ATTEMPTS = 3
_PATIENCE_SECONDS = "25"


class Unreliable(Exception):
    """The scheduler's answers cannot be taken as its verdict on the cluster that was recorded."""


def ask_scheduler(directory: Path, *, cases: int, seed: int) -> Iterator[Record]:
    """One record for each of `seed`, `seed + 1` and so on, until there are enough cases."""
    with Extender() as extender, Plane(directory, RELEASE, extender.config) as plane:
        oracle = _Oracle(plane, extender)
        for each in range(seed, seed + math.ceil(cases / PROBES_PER_CLUSTER)):
            yield oracle.ask(generate(each, RELEASE))


class _Oracle:
    def __init__(self, plane: Plane, extender: Extender) -> None:
        self._plane = plane
        self._extender = extender
        write(plane.kube, barrier.fixtures())
        self._fixtures = write(plane.kube, fixtures())

    def ask(self, scene: Scene) -> Record:
        for _ in range(_ATTEMPTS):
            if record := self._attempt(scene):
                return record
        raise Unreliable(f"Seed {scene.seed}: the scheduler never got past the barrier")

    def _attempt(self, scene: Scene) -> Record | None:
        """None if the scheduler began before it knew the whole cluster."""
        self._plane.empty()
        self._extender.heard.clear()
        stored = write(self._plane.kube, [*scene.objects, *scene.probes, *barrier.drafts()])
        objects, rest = stored[: len(scene.objects)], stored[len(scene.objects) :]
        probes, barrier_pod = rest[: len(scene.probes)], rest[len(scene.probes)]
        nominees = [each for each in objects if _nomination(each)]

        tried = self._schedule([barrier_pod, *probes, *nominees])
        if not barrier.passed(_condition(tried[_uid(barrier_pod)])["message"]):
            return None
        for nominee in nominees:
            if _nomination(tried[_uid(nominee)]) != _nomination(nominee):
                raise Unreliable(f"The scheduler withdrew the nomination of {nominee['metadata']['name']}")

        return Record(
            seed=scene.seed,
            version=KUBERNETES_VERSION,
            objects=[*self._fixtures, *(tried.get(_uid(each), each) for each in objects)],
            features=sorted({feature for draft in scene.objects for feature in draft.features}),
            cases=[self._case(draft, tried[_uid(pod)]) for draft, pod in zip(scene.probes, probes, strict=True)],
        )

    def _schedule(self, pods: list[Json]) -> dict[str, Json]:
        """These pods by uid, once a new scheduler has tried each of them."""
        waiting = {_uid(pod) for pod in pods}
        tried = {}
        latest = self._plane.kube.get("/api/v1/pods", limit="1")["metadata"]["resourceVersion"]
        query = {"watch": "true", "resourceVersion": latest, "timeoutSeconds": _PATIENCE_SECONDS}
        with self._plane.scheduling(), self._plane.kube.http.stream("GET", "/api/v1/pods", params=query) as events:
            for line in events.raise_for_status().iter_lines():
                pod = json.loads(line)["object"]
                if _uid(pod) in waiting and _condition(pod):
                    tried[_uid(pod)] = trimmed(pod)
                    if len(tried) == len(waiting):
                        return tried
            self._plane.check()
        names = [pod["metadata"]["name"] for pod in pods if _uid(pod) not in tried]
        raise Unreliable(f"The scheduler did not try {', '.join(names)} in {_PATIENCE_SECONDS} s")

    def _case(self, draft: Draft, pod: Json) -> Case:
        condition = _condition(pod)
        # The extender is called before the condition is written, and not at all if no node passed.
        feasible, *later = self._extender.heard.get(_uid(pod), [[]])
        in_message = f" {len(feasible)} {REJECTION}" in condition["message"]
        if any(each != feasible for each in later) or in_message != bool(feasible):
            raise Unreliable(f"{draft.name}: the extender heard {[feasible, *later]}, and the pod says {condition}")
        return Case(
            manifest=draft.manifest,
            pod=pod,
            manifest_suffices=draft.manifest_suffices,
            features=sorted(draft.features),
            feasible=feasible,
            reason=condition["reason"],
            message=condition["message"],
        )


def _uid(found: Json) -> str:
    return found["metadata"]["uid"]


def _nomination(found: Json) -> str | None:
    return found.get("status", {}).get("nominatedNodeName")


def _condition(pod: Json) -> Json:
    return next((each for each in pod["status"].get("conditions", ()) if each["type"] == "PodScheduled"), {})
