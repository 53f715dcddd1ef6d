"""The oracle's control plane: a scheduler that runs only when asked, and a store that empties at once."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2
import yaml

from tests.differential.release import Release
from tests.rig.control_plane import SCHEDULER, ControlPlane
from tests.rig.kube import Json

# etcd's names for every kind that differs between clusters.
_PREFIXES = (
    "csinodes",
    "deviceclasses",
    "events",
    "minions",
    "persistentvolumeclaims",
    "persistentvolumes",
    "pods",
    "resourceclaims",
    "resourceclaimtemplates",
    "resourceslices",
    "storageclasses",
    "volumeattachments",
)
_PLUGINS = {
    # Preemption would evict pods, and the DRA plugin would release allocated claims.
    "postFilter": {"disabled": [{"name": "*"}]},
    # It holds back, in silence, a pod whose claim is missing. PreFilter checks the same and says so.
    "preEnqueue": {"disabled": [{"name": "DynamicResources"}]},
}


class Plane(ControlPlane):
    def __init__(self, directory: Path, release: Release, extender: Json) -> None:
        self._gates = [f"--feature-gates={gate}=true" for gate in release.feature_gates]
        config = {"percentageOfNodesToScore": 100, "extenders": [extender], "profiles": [{"plugins": _PLUGINS}]}
        config_file = directory / "oracle.yaml"
        config_file.write_text(yaml.safe_dump(config | {"parallelism": 1}))
        # Without the watch cache, the lists that a starting scheduler makes cannot be stale.
        flags = [*self._gates, "--watch-cache=false", "--enable-priority-and-fairness=false"]
        super().__init__(directory, components=(), api_server_flags=flags, scheduler_config=config_file)
        self._etcd = httpx2.Client(base_url=self.etcd_url, trust_env=False, timeout=30)

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._etcd.close()

    @contextmanager
    def scheduling(self) -> Iterator[None]:
        """Run a new scheduler."""
        resting = self._components
        self._components = (*resting, SCHEDULER)
        self.start()
        try:
            yield
        finally:
            self._components = resting
            self.stop(SCHEDULER)

    def empty(self) -> None:
        """One transaction, where the API would take a request or two for each object and its finalizers."""

        def encoded(key: str) -> str:
            return base64.b64encode(f"/registry/{key}".encode()).decode()

        # "0" is the character after "/".
        ranges = [{"key": encoded(f"{prefix}/"), "range_end": encoded(f"{prefix}0")} for prefix in _PREFIXES]
        deletions = [{"request_delete_range": each} for each in ranges]
        self._etcd.post("/v3/kv/txn", json={"success": deletions}).raise_for_status()

    def _for_scheduler(self) -> list[str]:
        return [*super()._for_scheduler(), *self._gates]
