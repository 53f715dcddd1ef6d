"""The `rig` fixture, and trimtab's log in the report of a test that fails."""

from collections.abc import Iterator

import pytest

from tests.rig.rig import Rig
from tests.rig.servers import Servers, start_servers
from tests.rig.tools import NotInstalled


@pytest.fixture(scope="package")
def servers(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Servers]:
    try:
        with start_servers(tmp_path_factory.mktemp("servers")) as started:
            yield started
    except NotInstalled as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None


@pytest.fixture
def rig(servers: Servers, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Rig]:
    try:
        with Rig(servers, tmp_path_factory.mktemp("rig")) as started:
            yield started
    finally:
        servers.reset()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item):
    report = yield
    if report.failed:
        for fixture in (getattr(item, "funcargs", None) or {}).values():
            if isinstance(fixture, Rig):
                report.sections += [(f"Log of {child.name}", child.log()) for child in fixture.started]
    return report
