"""The one place that keeps tests away from real clouds and clusters.

A developer's shell often holds working credentials, and trimtab terminates instances. So everything
that an SDK could use to find an account or a cluster is dropped, and replaced by a dead end.
"""

import os
import shlex
from pathlib import Path
from urllib.parse import urlsplit

from tests.rig.ports import LOOPBACK, closed_port

REGION = "us-east-1"

_NO_FILE = str(Path(__file__).with_name("no-such-file"))
# Whole families, so that a variable which an SDK learns next year is dropped too.
_DROPPED = ("AWS_", "BOTO_", "ETCD_", "HELM_", "KUBERNETES_", "KUBECONFIG", "MOTO_", "TRIMTAB_")
_KEPT = ("TRIMTAB_TEST_",)


def isolated(**overrides: str | os.PathLike[str] | None) -> dict[str, str]:
    """The environment for a child process. An override of None removes that variable."""
    inherited = {
        name: value for name, value in os.environ.items() if name.startswith(_KEPT) or not name.startswith(_DROPPED)
    }
    merged = inherited | _dead_ends() | _proxy_bypass() | overrides
    environment = {name: os.fspath(value) for name, value in merged.items() if value is not None}
    _check(environment)
    return environment


def isolate() -> None:
    """Give this process that environment."""
    environment = isolated()
    for name in os.environ.keys() - environment.keys():
        del os.environ[name]
    os.environ.update(environment)


def shell_script(**overrides: str | os.PathLike[str]) -> str:
    """Commands that give a shell that environment."""
    environment = isolated(**overrides)
    names = _dead_ends() | _proxy_bypass() | overrides
    dropped = f"env | grep -oE '^({'|'.join(_DROPPED)})[A-Za-z0-9_]*' | grep -vE '^({'|'.join(_KEPT)})'"
    exports = (f"export {name}={shlex.quote(environment[name])}\n" for name in names)
    return f'for _name in $({dropped}); do unset "$_name"; done; unset _name\n' + "".join(exports)


def _dead_ends() -> dict[str, str]:
    return {
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_REGION": REGION,
        "AWS_DEFAULT_REGION": REGION,
        "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{closed_port()}",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": _NO_FILE,
        "AWS_SHARED_CREDENTIALS_FILE": _NO_FILE,
        "BOTO_CONFIG": _NO_FILE,
        "KUBECONFIG": _NO_FILE,
    }


def _proxy_bypass() -> dict[str, str]:
    # pip may need the proxy to reach its index, so it stays; loopback must not go through it.
    hosts = (os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or "").split(",")
    if hosts != ["*"] and LOOPBACK not in hosts:
        hosts.append(LOOPBACK)
    return dict.fromkeys(("no_proxy", "NO_PROXY"), ",".join(filter(None, hosts)))


def _check(environment: dict[str, str]) -> None:
    endpoints = {"AWS_ENDPOINT_URL", *(name for name in environment if name.startswith("AWS_ENDPOINT_URL_"))}
    for name in endpoints:
        if urlsplit(environment.get(name, "")).hostname != LOOPBACK:
            raise ValueError(f"{name} must be a URL on {LOOPBACK}, or a test could reach AWS")
    if environment.get("AWS_EC2_METADATA_DISABLED") != "true":
        raise ValueError("AWS_EC2_METADATA_DISABLED must stay true, or a test could use the host's role")
