"""The slow-starting half of the rig, which tests share: the control plane and the mock of AWS."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.rig import rbac
from tests.rig.aws import Aws
from tests.rig.control_plane import ControlPlane
from tests.rig.sweeper import Sweeper
from tests.rig.waiting import wait_for


@dataclass(frozen=True)
class Servers:
    control_plane: ControlPlane
    aws: Aws
    sweeper: Sweeper

    def check(self) -> None:
        self.control_plane.check()
        self.aws.server.check()

    def reset(self) -> None:
        """Undo what a test did, including any server that it stopped."""
        self.control_plane.start()
        self.aws.reset()
        self.sweeper.sweep()


@contextmanager
def start_servers(directory: Path, **options: Any) -> Iterator[Servers]:
    """`options` are those of `ControlPlane`."""
    directory.mkdir(parents=True, exist_ok=True)
    with Aws(directory) as aws, ControlPlane(directory, **options) as control_plane:
        kube = control_plane.kube
        wait_for(lambda: kube.find(f"/api/v1/namespaces/{rbac.NAMESPACE}"), "the system namespaces")
        rbac.create_account(kube)
        yield Servers(control_plane, aws, Sweeper(kube))
