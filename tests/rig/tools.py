"""Where the installed servers live, and at which versions."""

import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools"
TRIMTAB = Path(sys.executable).with_name("trimtab")

KUBERNETES_VERSION = os.environ.get("TRIMTAB_TEST_KUBERNETES") or "1.34.3"
# resource.k8s.io/v1 came with 1.34.
SERVES_DRA = tuple(map(int, KUBERNETES_VERSION.split(".")[:2])) >= (1, 34)
ETCD_VERSION = "3.4.16"
HELM_VERSION = "3.19.0"
PROMETHEUS_VERSION = "2.34.0"
# Its copy of EC2's instance types still has g4ad, dl1 and p3, which newer releases dropped.
OLD_MOTO_VERSION = "5.1.10"

KUBERNETES = TOOLS / f"kubernetes-{KUBERNETES_VERSION}"
OPERATIONS = TOOLS / f"helm-{HELM_VERSION}-prometheus-{PROMETHEUS_VERSION}"
OLD_MOTO = TOOLS / f"moto-{OLD_MOTO_VERSION}"
OLD_INSTANCE_TYPES = OLD_MOTO / "instance_types.json.gz"

_MARKER = ".installed"


class NotInstalled(Exception):
    """Never a reason to skip: a suite that skips its live tests passes without having run."""


def is_installed(prefix: Path) -> bool:
    return (prefix / _MARKER).exists()


def mark_installed(prefix: Path) -> None:
    (prefix / _MARKER).touch()


def require(prefix: Path) -> Path:
    if not is_installed(prefix):
        raise NotInstalled(f"{prefix.name} is not installed in {TOOLS}: run make servers")
    return prefix


def binary(name: str, prefix: Path = KUBERNETES) -> Path:
    return require(prefix) / "bin" / name
