"""The HTML report, in Chromium."""

import pytest

from tests.rig.browser import is_local, strict_page

HOSTILE = "</script><img src=x onerror=alert(1)>'\"{{7*7}}"


@pytest.fixture
def opened(trimtab, saved, groups, page, tmp_path):
    def open_report(trace, *flags, name="gpu"):
        report, fleet = tmp_path / "report.html", groups(**{name: {"instanceTypes": ["g6e.xlarge"]}})
        assert trimtab("simulate", saved(trace), "-f", fleet, f"--html={report}", *flags).code == 0
        page.goto(report.as_uri())
        return page

    return open_report


def test_it_shows_the_figures_and_draws_them_to_scale_from_one_file(opened, page):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    opened("start,duration,accelerators\n0,1h,1", "--compare=slow: --scale-down-unneeded-time=1h")
    assert len(requests) == 1
    assert page.locator("#figures tbody tr").first.inner_text().split() == ["Cost", "$4.32", "$7.32", "+69.5%"]

    plot = page.locator(".chart", has_text="Cost an hour").locator(".plot")
    assert plot.locator(".level").all_inner_texts() == ["$0", "$1", "$2", "$3", "$4"]
    # At 45% and at 80% of the time, whether the baseline is at $3.60 and at $0.
    on_line = "(path, points) => points.map(([x, y]) => path.isPointInStroke(new DOMPoint(x, y)))"
    assert plot.locator("path").last.evaluate(on_line, [[450, 100], [800, 1000], [800, 100]]) == [True, True, False]
    box = plot.bounding_box()
    page.mouse.move(box["x"] + 0.8 * box["width"], box["y"] + 50)
    assert plot.locator(".cursor").inner_text().split()[3:] == ["baseline", "$0.00", "slow", "$3.60"]


def test_names_stay_text_and_it_fits_a_phone_in_light_and_dark(opened):
    quoted = HOSTILE.replace('"', '""')
    trace = f'name,start,duration,accelerators\nok,0,1h,1\n"{quoted}",0,1h,2'
    page = opened(trace, f"--compare={HOSTILE}: --boot-delay=2m", name=HOSTILE)
    for part in (".tile .key", ".groups tbody th", "li code"):
        assert HOSTILE in page.locator(part).last.inner_text()
    assert not page.locator("img").count()

    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    reds = []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        reds.append(page.evaluate("+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]"))
    assert reds[0] > 200 > 50 > reds[1]


def test_a_variant_that_leaves_work_undone_says_so_beside_its_cost(opened):
    tile = opened("start,duration,accelerators\n0,1m,1", "--compare=--cores-total=0:1").locator(".tile").last
    assert tile.locator(".warn").all_inner_texts()[0] == "-100.0%" and "1 pod fewer" in tile.inner_text()


def test_a_replay_in_which_nothing_happens_has_a_report_too(opened):
    page = opened("start,end,cpu\n0,0,1")
    assert page.locator(".tile").first.inner_text().split() == ["Cost", "$0.00"]
    assert page.get_by_text("No node was launched.").is_visible()
    assert not page.get_by_text("Idle accelerators", exact=True).count()


def test_the_browser_fails_a_test_whose_page_has_an_error(browser):
    with pytest.raises(AssertionError, match=r"(?s)console error: a.*uncaught error: b"), strict_page(browser) as page:
        page.set_content("<script>console.error('a'); throw new Error('b')</script>")
    assert not is_local("https://example.invalid/") and is_local("http://127.0.0.1:1/")
