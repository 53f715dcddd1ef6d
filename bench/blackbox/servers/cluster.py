"""What the benchmark needs of an API server, whether it is real or replayed."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from bench.blackbox.objects.item import Change
from tests.rig.kube import Kube


class Cluster(Protocol):
    kube: Kube
    kubeconfig: Path
    """For the autoscaler."""
    flags: Sequence[str]
    """What an autoscaler must be told to work with this server."""

    def apply(self, changes: Sequence[Change]) -> float:
        """Returns the monotonic time before which no watch could have seen any of them."""

    def apply_unseen(self, change: Change) -> None:
        """Change a pod and end the pods' history, so that a client learns of it only by listing them again."""
