"""Headless Chromium. Import both fixtures: `from tests.rig.browser import browser, page  # noqa: F401`."""

import contextlib
import shutil
from urllib.parse import urlsplit

import pytest

from tests.rig.environment import isolated
from tests.rig.ports import LOOPBACK
from tests.rig.tools import NotInstalled

_NAMES = ("chromium", "chromium-browser", "google-chrome")
_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    # The browser's own requests pass by a page's routes, so it is left no way to find another host.
    "--no-proxy-server",
    f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {LOOPBACK}",
)


@contextlib.contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, _NAMES)), None)
    if path is None:
        raise NotInstalled("no chromium is on PATH, and the pages are tested in it: try apt-get install chromium")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=path, args=_FLAGS, env=isolated())
        with contextlib.closing(launched):
            yield launched


def is_local(url):
    parts = urlsplit(url)
    return parts.hostname == LOOPBACK or (parts.scheme == "file" and not parts.hostname)


@contextlib.contextmanager
def strict_page(launched):
    """A page that fails on leaving if it logged an error, threw, opened a dialog or asked for anything remote."""
    faults = []

    def refuse(route):
        faults.append(f"a request beyond loopback: {route.request.url}")
        route.abort()

    with launched.new_context(viewport={"width": 1280, "height": 900}) as context:
        context.route(lambda url: not is_local(url), refuse)
        opened = context.new_page()
        opened.on("console", lambda line: line.type == "error" and faults.append(f"a console error: {line.text}"))
        opened.on("pageerror", lambda error: faults.append(f"an uncaught error: {error}"))
        opened.on("dialog", lambda dialog: (faults.append(f"a dialog: {dialog.message}"), dialog.dismiss()))
        yield opened
        if not opened.is_closed():
            opened.evaluate("0")  # Events arrive only during a call.
    assert not faults, "\n".join(faults)


# Playwright keeps an event loop running on this thread, which must not outlast the module that needs it.
@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    with strict_page(browser) as opened:
        yield opened
