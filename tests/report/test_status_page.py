"""The page at /, as Chromium shows it and as the server guards it."""

import httpx2
import pytest
from msgspec.structs import replace

from tests.builders import GPU, flat, group, node, pod
from tests.control.worlds import failing, intercept, world_of
from tests.plan.test_resource_claims import CLASS, KIND, dra_node, running
from tests.report.showcase import GROUPS, page_of, play
from tests.rig.browser import browser, page  # noqa: F401
from tests.rig.ports import LOOPBACK, free_port
from trimtab.model.commands import ListGroups
from trimtab.model.controls import Controls, Pause
from trimtab.model.errors import Unreachable
from trimtab.report.run.hints import Hints

# ruff: noqa: F811


@pytest.fixture
def served(watch):
    def start(*flags, **details):
        address = f"{LOOPBACK}:{free_port()}"
        return watch(f"--address={address}", *flags, listen=True, **details), f"http://{address}/"

    return start


def rows(page, selector):
    return [" ".join(each.inner_text().split()) for each in page.locator(f"{selector}:visible").all()]


def test_it_shows_costs_devices_pods_groups_nodes_and_decisions(served, page):
    watched, url = served("--scan-interval=1m", groups=GROUPS)
    play(watched.world)
    page.goto(url)

    assert rows(page, ".tile b") == ["$177.91/h", "14", "25 of 31", "3"]
    assert rows(page, "#devices tbody tr")[0] == "NVIDIA H100 18 6 0 $41.28/h"
    chat, render = rows(page, "#pods .entry")
    assert "2 pods unplaced l40s-a: the group is at its maximum size, 4" in chat
    assert (chat.endswith("help: raise l40s-a's maximum to 6"), "there is no capacity" in render) == (True, True)
    assert rows(page, "#groups .badge") == ["backing off", "at maximum", "healthy", "healthy", "healthy"]
    assert "is annotated as not safe to evict" in rows(page, "#kept dd")[0]
    assert rows(page, "#history .badge")[:4] == ["give up", "back off", "add", "remove"]

    page.get_by_text("Show 2 more").click()
    assert len(rows(page, "#history .badge")) == 8


def test_it_is_dark_when_asked_and_fits_a_phone(page):
    html = page_of(world := world_of(*GROUPS))
    world.cluster.deploy(pod("x" * 200, {GPU: 99}), 2)
    world.run(5)
    page.set_viewport_size({"width": 360, "height": 700})
    page.set_content(html())
    colours = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours.append(page.evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))"))
    assert colours[0] > 200 > 50 > colours[1]
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_names_labels_and_the_filter_stay_text(served, page):
    markup = '"><img src=x onerror=alert(1)><b id=forged>'
    watched, url = served(f"--cluster-name={markup}", groups=[group(markup, "m5.large", members=["n"])])
    for each in (
        replace(node("n", "m5.large"), key=markup),
        pod(markup, {"cpu": 9}, nodeSelector={markup: markup}),
        Controls("c", (Pause("down", markup, reason=markup),)),
    ):
        watched.cluster.put(each)
    watched.run(5)
    page.goto(url)
    page.get_by_label("Filter by name").fill(markup)
    with page.expect_navigation():
        page.get_by_role("button").click()
    assert (page.locator("img, #forged").count(), page.get_by_label("Filter by name").input_value()) == (0, markup)
    assert all(markup in page.inner_text(part) for part in ("h1", ".banner", "#pods", "#groups", "#kept"))


def test_at_five_thousand_nodes_it_stays_small_and_the_filter_finds_any(served, page, monkeypatch):
    names, like = [f"node-{number:04}" for number in range(5000)], node("like")
    groups = [group(f"g{n}", "m5.xlarge", members=names[n::20], max_size=999) for n in range(20)]
    watched, url = served("--scale-down-enabled=false", groups=groups)
    watched.world.controller.store.put(replace(like, key=name, provider_id=f"id:{name}") for name in names)
    watched.world.inbox = [each for each in watched.world.inbox if getattr(each, "objects", None) is None]
    watched.world.controller.store.put(pod(f"huge{n}", {"cpu": 10 + n}) for n in range(6))
    monkeypatch.setattr(Hints, "planned", lambda *_: None)  # On this clock their budget never runs out.
    watched.run(3)
    page.goto(url)
    assert rows(page, "#kept summary")[0].startswith("ScaleDownDisabled 5,000 nodes")
    assert page.locator("*").count() < 1000
    assert (len(rows(page, "#groups .name")), len(rows(page, "#pods .name"))) == (10, 4)
    page.goto(f"{url}?q=NODE-4999")
    assert rows(page, "#kept dt") == ["node-4999"]


def test_claimed_devices_count_as_used_and_missing_ones_as_unready(page):
    world = world_of(group("t4", KIND, members=["a", "b"], price=4))
    html = page_of(world)
    for each in flat([CLASS, dra_node("a"), running("job", "a", 0), node("b", KIND, devices=False)]):
        world.cluster.put(each)
    world.run(5)
    page.set_content(html())
    assert rows(page, "#devices tbody tr") == ["NVIDIA T4 1 3 4 $7.000/h"]


def test_it_says_when_it_has_nothing_or_nothing_fresh_to_show(watch):
    watched = watch("--dry-run")
    assert b"This replica is standing by" in watched.get("/").body
    watched.cluster.put(pod("web"))
    watched.run(30)
    intercept(watched.world, ListGroups, failing(Unreachable("down")))
    watched.run(200)
    body = watched.get("/").body.decode()
    assert ("Not scaling for now: the node groups could not be listed" in body, body.count(">would add<")) == (True, 1)


REQUESTS = {
    "by address": (LOOPBACK, {}, 200),
    "through a port-forward": (LOOPBACK, {"Host": "localhost:9999"}, 200),
    "under a name that only resolves here": (LOOPBACK, {"Host": "localhost.example"}, 403),
    "through a proxy": (LOOPBACK, {"X-Forwarded-For": "192.0.2.1"}, 403),
    "through a sidecar": ("127.0.0.6", {}, 403),
}


def test_only_localhost_gets_the_page_and_anyone_the_metrics(served):
    _, url = served()
    for case, (source, headers, status) in REQUESTS.items():
        transport = httpx2.HTTPTransport(local_address=source, verify=False)
        with httpx2.Client(transport=transport, headers=headers, trust_env=False) as client:
            assert [client.get(url + path).status_code for path in ("", "metrics")] == [status, 200], case
