"""`make servers`: install Kubernetes, Helm and Prometheus from conda-forge, and an older moto's instance types."""

import fcntl
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tests.rig import tools

_KUBERNETES = [
    f"etcd =={tools.ETCD_VERSION}",
    f"kubernetes-server =={tools.KUBERNETES_VERSION}",
    f"kubernetes-client =={tools.KUBERNETES_VERSION}",
]
_OPERATIONS = [f"kubernetes-helm =={tools.HELM_VERSION}", f"prometheus =={tools.PROMETHEUS_VERSION}"]
_REACH = "Check that conda-forge can be reached (SSL_CERT_FILE names the certificates to trust)"


def install_from_conda_forge(packages: list[str], prefix: Path, scratch: Path) -> None:
    # Imported late: most runs have nothing to install.
    import asyncio

    import rattler

    async def solve_and_install() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            packages,
            gateway=rattler.Gateway(cache_dir=scratch / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=scratch / "packages", show_progress=False)

    asyncio.run(solve_and_install())


def install_old_instance_types(prefix: Path, scratch: Path) -> None:
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    subprocess.run([*pip, "--target", str(scratch), f"moto=={tools.OLD_MOTO_VERSION}"], check=True)
    prefix.mkdir()
    shutil.copy(scratch / "moto/ec2/resources/instance_types.json.gz", tools.OLD_INSTANCE_TYPES)


def ensure(prefix: Path, install: Callable[[Path, Path], None], advice: str) -> None:
    if tools.is_installed(prefix):
        return
    print(f"Installing {prefix.relative_to(tools.ROOT)}", file=sys.stderr)
    # Whatever is here is left from an interrupted install.
    shutil.rmtree(prefix, ignore_errors=True)
    try:
        with tempfile.TemporaryDirectory(dir=tools.TOOLS, prefix="download-") as scratch:
            install(prefix, Path(scratch))
    except Exception as error:  # rattler's errors share no narrower base
        sys.exit(f"Cannot install {prefix.name}: {str(error).strip()}\n{advice}")
    tools.mark_installed(prefix)


def main() -> None:
    tools.TOOLS.mkdir(exist_ok=True)
    with (tools.TOOLS / "install.lock").open("w") as lock:
        # A second run would take the first one's unfinished work for an interrupted install.
        fcntl.flock(lock, fcntl.LOCK_EX)
        ensure(tools.OLD_MOTO, install_old_instance_types, "Check that pip can reach its index.")
        ensure(
            tools.KUBERNETES,
            partial(install_from_conda_forge, _KUBERNETES),
            f"{_REACH}, and that it has this version for your platform (TRIMTAB_TEST_KUBERNETES picks another).",
        )
        ensure(tools.OPERATIONS, partial(install_from_conda_forge, _OPERATIONS), f"{_REACH}.")


if __name__ == "__main__":
    main()
