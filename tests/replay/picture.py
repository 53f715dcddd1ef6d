"""Draws docs/simulation.png from a made-up week: `python -m tests.replay.picture`."""

import contextlib
import math
import random
import tempfile
from pathlib import Path

from tests.builders import ROOT
from tests.rig.browser import chromium, strict_page
from trimtab.cli.main import main

DAY = 24 * 3600
COMPARED = (
    "eager: --scale-down-unneeded-time=1m --scale-down-delay-after-add=0",
    "patient: --scale-down-unneeded-time=2h",
)


def week():
    """Services that never stop, and jobs that follow the working day."""
    dice, at = random.Random(1), 0
    yield from ("start,duration,count,cpu,memory,accelerators", f"0,{7 * DAY},12,1,2Gi,0", f"0,{7 * DAY},2,2,16Gi,1")
    while (at := at + round(dice.expovariate(1 / 400))) < 6.8 * DAY:
        if dice.random() < math.sin(math.pi * at / DAY) ** 4 * (1 if at < 5 * DAY else 0.25):
            yield f"{at},{dice.randint(10, 100)}m,{dice.choice((1, 1, 2))},2,16Gi,1"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("week.csv").write_text("\n".join(week()))
        flags = [f"-f={ROOT}/examples/groups.yaml", "--html=report.html", *(f"--compare={each}" for each in COMPARED)]
        assert main(["simulate", "week.csv", *flags]) == 0
        with chromium() as browser, strict_page(browser) as page:
            page.set_viewport_size({"width": 1040, "height": 900})
            page.goto(Path(folder, "report.html").as_uri())
            last = page.locator(".chart").nth(2).bounding_box()
            clip = {"x": 0, "y": 0, "width": 1040, "height": last["y"] + last["height"] + 14}
            page.screenshot(path=ROOT / "docs/simulation.png", clip=clip)
