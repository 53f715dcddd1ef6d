import threading
import time
from functools import cache

import botocore.session
import pytest

from tests.aws.groups import Shortage
from tests.aws.notices import Queue
from tests.rig.aws import DISCOVERY_TAG, Aws
from tests.rig.front import Front
from tests.rig.tools import NotInstalled
from trimtab.cli.flags.parse import parse
from trimtab.cli.flags.tables import COMMANDS
from trimtab.cli.wiring.cloud import connect_cloud
from trimtab.model.errors import TryLater
from trimtab.sim.clock import Clock


@pytest.fixture(scope="package", autouse=True)
def _one_copy_of_each_api():
    """Each session would otherwise spend half a second parsing EC2's description."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(botocore.session, "create_loader", cache(botocore.session.create_loader))
        yield


@pytest.fixture(scope="package")
def moto(tmp_path_factory):
    try:
        with Aws(tmp_path_factory.mktemp("moto")) as started:
            yield started
    except NotInstalled as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None


@pytest.fixture
def aws(moto):
    yield moto
    moto.reset()


@pytest.fixture
def front(aws, monkeypatch):
    """What this process takes for AWS."""
    with Front(aws.url) as started:
        monkeypatch.setenv("AWS_ENDPOINT_URL", started.url)
        monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
        monkeypatch.setenv("AWS_RETRY_MODE", "standard")  # Adaptive retries would make the tests wait.
        yield started


@pytest.fixture
def clock():
    """The provider's. It moves only when a test sets it."""
    return Clock(time.time())


@pytest.fixture
def shortage(aws, front, clock):
    return Shortage(front, clock)


@pytest.fixture
def queue(aws):
    return Queue(aws, "notices")


@pytest.fixture
def connect(front, clock):
    """Makes a provider from flags, as `trimtab run` does."""
    over = threading.Event()

    def lease():
        if over.is_set():
            raise TryLater("the test is over")

    def provider(*flags, **options):
        if not any(flag.startswith("--node") for flag in flags):
            flags += (f"--node-group-auto-discovery=asg:tag={DISCOVERY_TAG}",)
        return connect_cloud(
            parse(COMMANDS["run"], flags), **{"before_write": lease, "clock": lambda: clock.now} | options
        )

    yield provider
    over.set()
