"""Helm and the chart. `make manifests` runs this module, to write the plain manifests."""

import json
import subprocess
from pathlib import Path

import yaml

from tests.rig import tools
from tests.rig.environment import isolated
from tests.rig.kube import Json

DEPLOY = tools.ROOT / "deploy"
CHART = DEPLOY / "chart"
MANIFESTS = DEPLOY / "manifests.yaml"


class HelmError(Exception):
    pass


def helm(verb: str, values: Json, *flags: str | Path, namespace: str = "kube-system") -> str:
    """Acts on the release `trimtab`, with `values` on top of the example's."""
    command = [tools.binary("helm", tools.OPERATIONS), verb, "trimtab", CHART, f"--namespace={namespace}", *flags]
    command += ["--values", DEPLOY / "example-values.yaml", "--values", "-"]
    done = subprocess.run(
        command, input=json.dumps(values), env=isolated(), capture_output=True, text=True, timeout=120, check=False
    )
    if done.returncode:
        raise HelmError(done.stderr)
    return done.stdout


def render(**values: object) -> dict[str, Json]:
    """The chart's objects, by kind."""
    documents = [each for each in yaml.safe_load_all(helm("template", values)) if each]
    by_kind = {each["kind"]: each for each in documents}
    assert len(by_kind) == len(documents)
    return by_kind


def manifests() -> str:
    header = "# Written by `make manifests`. Replace my-registry/trimtab, my-cluster and us-east-1.\n"
    return header + helm("template", {})


if __name__ == "__main__":
    MANIFESTS.write_text(manifests())
