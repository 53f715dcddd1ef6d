"""`plan` on a small manifest, from start to exit. Most of that is imports."""

import compileall

import yaml

from bench.measure import Figure, measure_plan
from tests.rig.tools import ROOT

TITLE = "plan on the example's 13 pods, from start to exit"
TARGET = 0.7


def run() -> list[Figure]:
    compileall.compile_dir(ROOT / "src", quiet=1)  # As pip does for an installed copy.
    pods, groups = (
        list(yaml.safe_load_all((ROOT / f"examples/{name}.yaml").read_text())) for name in ("workloads", "groups")
    )
    cases = {"With four node groups": [*pods, *groups], "Over the whole catalog": pods}
    seconds = {name: measure_plan(documents).wall_seconds for name, documents in cases.items()}
    return [Figure(name, f"{each:.2f} s", f"under {TARGET} s", each < TARGET) for name, each in seconds.items()]
