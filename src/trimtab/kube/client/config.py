"""Finding the API server and the credentials for it, in the order that kubectl and client-go do."""

import os
from pathlib import Path
from typing import Any

import msgspec
import yaml
from lightkube import ConfigError, KubeConfig, SingleConfig
from lightkube.config.kubeconfig import SERVICE_ACCOUNT

from trimtab.model.errors import BadInput

_PATH_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_SECTIONS = {"clusters": "cluster", "users": "user", "contexts": "context"}


def load_config(
    kubeconfig: str, service_account: str = SERVICE_ACCOUNT, *, server: str = "", context: str = ""
) -> SingleConfig:
    """The flags, then $KUBECONFIG, then the pod's service account, then ~/.kube/config."""
    if kubeconfig:
        return _from_files([Path(kubeconfig).expanduser()], context)
    if server:
        return _current(KubeConfig.from_server(server), Path("--kubernetes"))
    listed = [Path(each) for each in os.environ.get("KUBECONFIG", "").split(os.pathsep) if each]
    if found := [path for path in listed if path.is_file()]:
        return _from_files(found, context)
    if "KUBERNETES_SERVICE_HOST" in os.environ and not context:
        try:
            config = KubeConfig.from_service_account(service_account).get()
        except (ConfigError, KeyError, OSError) as error:
            raise BadInput(
                f"cannot read the pod's service account ({error}); set automountServiceAccountToken, "
                "or pass --kubeconfig"
            ) from error
        assert config is not None
        return config
    home = Path("~/.kube/config").expanduser()
    if listed:
        raise BadInput(f"KUBECONFIG names {listed[0]}, which is not a file; correct it, or pass --kubeconfig")
    if not home.is_file():
        raise BadInput("found no Kubernetes credentials; pass --kubeconfig, set KUBECONFIG, or run in a pod")
    return _from_files([home], context)


def _from_files(paths: list[Path], context: str) -> SingleConfig:
    merged: dict[str, Any] = {section: [] for section in _SECTIONS}
    path = paths[0]
    try:
        for path in reversed(paths):  # The first file to define a name wins.
            document = yaml.safe_load(path.read_bytes()) or {}
            for section, field in _SECTIONS.items():
                for entry in document.get(section) or []:
                    entry[field] = _anchored(entry.get(field) or {}, path.absolute().parent)
                    if section == "clusters":  # lightkube would assume a server on this host.
                        entry[field].setdefault("server", "")
                    merged[section].append(entry)
            if document.get("current-context"):
                merged["current-context"] = document["current-context"]
        whole = KubeConfig.from_dict(merged | ({"current-context": context} if context else {}), path)
    except OSError as error:
        raise BadInput(f"cannot read the kubeconfig {path}: {error.strerror}; check --kubeconfig") from error
    except (yaml.YAMLError, msgspec.ValidationError, AttributeError, KeyError, TypeError) as error:
        # The parser's own message would quote the file, which holds credentials.
        raise BadInput(f"{path} is not a valid kubeconfig; check it with `kubectl config view`") from error
    return _current(whole, path)


def _current(whole: KubeConfig, path: Path) -> SingleConfig:
    name = whole.current_context
    if not isinstance(name, str) or name not in whole.contexts:
        missing = f"context {name!r}" if name else "current context"
        raise BadInput(f"{path} has no {missing}; choose one with `kubectl config use-context`")
    try:
        config = whole.get()
    except KeyError as error:
        raise BadInput(f"{path}: context {name!r} names {error}, which is not defined; add it") from error
    assert config is not None
    if not config.cluster.server:
        raise BadInput(f"{path}: cluster {config.context.cluster!r} has no server; add its URL")
    if "://" not in config.cluster.server:
        config.cluster.server = f"https://{config.cluster.server}"
    return config


def _anchored(entry: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Paths in a kubeconfig are relative to it."""
    if os.sep in (plugin := entry.get("exec") or {}).get("command", ""):
        plugin["command"] = str(folder / plugin["command"])
    return entry | {name: str(folder / entry[name]) for name in _PATH_FIELDS if entry.get(name)}
