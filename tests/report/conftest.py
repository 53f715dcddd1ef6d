"""`watch`: the real Observer on a simulated world, on its clock, with the API server and the socket stood in for."""

import json
from types import SimpleNamespace

import pytest
import structlog

from tests.builders import group
from trimtab.cli.flags.flag import policy_from
from trimtab.cli.flags.parse import parse
from trimtab.cli.flags.tables import COMMANDS
from trimtab.cli.wiring import observe
from trimtab.report.run.server import Request
from trimtab.sim.world import World


class Watched:
    def __init__(self, monkeypatch, capsys, flags, groups, listen):
        options = parse(COMMANDS["run"], ["--kube-client-qps=1000000", "--logging-format=json", *flags])
        self.world = world = World(groups or [group("cpu", "m5.xlarge")], policy_from(options))
        self.cluster, self.cloud, self.run = world.cluster, world.cloud, world.run
        self._capsys, self._stderr, self._pages, self._written = capsys, "", {}, []

        api = SimpleNamespace(
            write=lambda method, path, body: self._written.append(body),
            get_object=lambda path: {"metadata": {"uid": f"uid of {path}"}},
        )
        clock = SimpleNamespace(time=lambda: world.clock.now, monotonic=lambda: world.clock.now)
        monkeypatch.setattr(observe, "Api", lambda *_, **__: api)
        monkeypatch.setattr(observe, "time", clock)
        if not listen:
            monkeypatch.setattr(observe, "serve", lambda _, pages: self._pages.update(pages))
        observe.start_logging(options)
        self.observer = observe.Observer(world.controller, options, None, lambda: None)
        step = world.controller.step

        def observed(inputs, now):
            self.observer.observe(done := step(inputs, now), 0.25)
            return done

        world.controller.step = observed

    def get(self, path, **request):
        """None where the server would answer 404."""
        return self._pages[path](Request(**request)) if path in self._pages else None

    def metrics(self, prefix=""):
        """By series, spelled as on the page less the prefix."""
        lines = (line.rpartition(" ") for line in self.get("/metrics").body.decode().splitlines() if line[0] != "#")
        return {name[len(prefix) :]: float(value) for name, _, value in lines if name.startswith(prefix)}

    def events(self, reason=None):
        """This ends the writing of events."""
        self.observer.close()
        return [each for each in self._written if reason in (None, each["reason"])]

    def told(self, reason):
        return [(each["involvedObject"]["name"], each["message"]) for each in self.events(reason)]

    def stderr(self):
        self._stderr += self._capsys.readouterr().err
        return self._stderr

    def logged(self, msg=None):
        return [entry for entry in map(json.loads, self.stderr().splitlines()) if msg in (None, entry["msg"])]


@pytest.fixture
def watch(monkeypatch, capsys):
    started = []

    def start(*flags, groups=(), listen=False, faults=0):
        capsys.readouterr()
        started.append((watched := Watched(monkeypatch, capsys, flags, groups, listen), faults))
        return watched

    yield start
    structlog.reset_defaults()
    for watched, faults in started:
        watched.observer.close()
        assert watched.stderr().count("please report this") == faults, watched.stderr()
