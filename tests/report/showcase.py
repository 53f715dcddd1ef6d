"""A simulated fleet with a little of everything. `python -m tests.report.showcase` makes the README's picture of it."""

from msgspec.structs import replace

from tests.builders import GPU, ROOT, SAFE_TO_EVICT, budget, group, pod
from tests.control.worlds import world_of
from tests.rig.browser import chromium, strict_page
from trimtab.model.notices import Planned
from trimtab.model.taint import Taint
from trimtab.report.run.hints import Hints
from trimtab.report.run.server import Request
from trimtab.report.status.page import StatusPage

_TAINTED = {"taints": (Taint("accelerator", "NoSchedule"),)}
GROUPS = [
    group("general", "m5.4xlarge", price=0.768, zones="ab", max_size=40),
    group("l40s-a", "g6e.xlarge", price=1.861, max_size=4, **_TAINTED),
    group("h100", "p5.48xlarge", price=55.04, max_size=4, **_TAINTED),
    group("inferentia", "inf2.xlarge", price=0.758, **_TAINTED),
    group("radeon", "g4ad.xlarge", price=0.379, **_TAINTED),
]


def play(world):
    def deploy(name, replicas, requests, **details):
        tolerations = [{"key": "accelerator", "operator": "Exists"}] * any("/" in each for each in requests)
        world.cluster.deploy(pod(name, requests, tolerations=tolerations, **details), replicas)

    on_l40s = {"nodeSelector": {"node.kubernetes.io/instance-type": "g6e.xlarge"}}
    deploy("shop/web", 20, {"cpu": 3}, labels={"app": "web"})
    deploy("ml/chat", 4, {GPU: 1}, **on_l40s)
    deploy("ml/embed", 8, {"aws.amazon.com/neuroncore": 1})
    deploy("ml/pretrain", 2, {GPU: 8})
    deploy("ml/notebook", 1, {GPU: 2}, annotations={SAFE_TO_EVICT: "false"})
    world.cluster.put(replace(budget("web", 0, app="web"), key="shop/web"))
    world.run(1200)
    deploy("shop/web", 17, {"cpu": 3}, labels={"app": "web"})
    deploy("ml/embed", 6, {"aws.amazon.com/neuroncore": 1})
    world.run(800)
    world.cloud.sold_out = {"radeon"}
    deploy("media/render", 1, {"amd.com/gpu": 1})
    world.run(70)
    deploy("ml/chat", 6, {GPU: 1}, **on_l40s)
    world.run(25)


def page_of(world):
    hints = Hints(world.controller, lambda *_: (), lambda: world.clock.now)
    status = StatusPage(world.controller, hints, lambda: world.clock.now, cluster="demo (simulated)", is_open=False)

    def tell(notice):
        if isinstance(notice, Planned):
            hints.planned(notice)
        status.record([notice], world.clock.now)

    world.on_notice = tell
    return lambda **query: status.page(Request(query)).body.decode()


if __name__ == "__main__":
    html = page_of(fleet := world_of(*GROUPS))
    play(fleet)
    with chromium() as browser, strict_page(browser) as page:
        page.set_viewport_size({"width": 1200, "height": 600})
        page.set_content(html())
        page.screenshot(path=ROOT / "docs/status.png", full_page=True)
