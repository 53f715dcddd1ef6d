"""Kubeconfigs of every sort, and the credential plugins that some of them name."""

import json
from pathlib import Path

import yaml

from tests.rig.kube import Json


def write_kubeconfig(path: Path, cluster: Json, user: Json, name: str = "rig") -> Path:
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "current-context": name,
    }
    path.touch(mode=0o600)
    path.write_text(yaml.safe_dump(config))
    return path


class Plugin:
    """An exec plugin that prints what it was last told to, and keeps each request."""

    def __init__(self, directory: Path, version: str = "v1") -> None:
        self._version = f"client.authentication.k8s.io/{version}"
        self._answer, self._requests = directory / "answer.json", directory / "requests.jsonl"
        program = directory / "plugin"
        program.write_text('#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" >> "$REQUESTS"\ncat "$1"\n')
        program.chmod(0o755)
        self.user: Json = {
            "exec": {
                "apiVersion": self._version,
                "command": "./plugin",
                "args": [str(self._answer)],
                "env": [{"name": "REQUESTS", "value": str(self._requests)}],
                "interactiveMode": "Never",
            }
        }

    def answer(self, **status: str) -> None:
        self._answer.write_text(json.dumps({"apiVersion": self._version, "kind": "ExecCredential", "status": status}))

    def requests(self) -> list[Json]:
        return [json.loads(line) for line in self._requests.read_text().splitlines()]
