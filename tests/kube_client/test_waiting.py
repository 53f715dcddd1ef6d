"""The threads that wait on servers, when the wait has been too long. The clock is the test's."""

import threading
from types import SimpleNamespace

import pytest

from tests.kube_client.test_flags import Clock
from trimtab.control import runtime as runtime_module
from trimtab.control.controller import Step
from trimtab.control.runtime import Runtime
from trimtab.kube import lease, watch
from trimtab.kube.client.api import Page
from trimtab.kube.codec.kinds import NODE
from trimtab.kube.codec.nesting import decode_json
from trimtab.model.commands import Elected, Lapsed, Outcome, Resize, Terminate
from trimtab.model.errors import CalledOff, NotFound, Unreachable

DOWN = Unreachable("no answer")


def held_by(holder):
    return {"spec": {"holderIdentity": holder, "leaseDurationSeconds": 15}}


AFTERWARDS = {
    "it still names us": (held_by("us"), True),
    "another has it": (held_by("another"), False),
    "another had it and let go": (held_by(""), False),
    "it was deleted": (NotFound("gone"), False),
}


@pytest.mark.parametrize(("found", "goes_on"), AFTERWARDS.values(), ids=list(AFTERWARDS))
def test_after_a_lapse_a_leader_goes_on_only_if_no_one_else_can_have_acted(monkeypatch, found, goes_on):
    monkeypatch.setattr(lease, "time", clock := Clock())
    answers, told = [held_by(""), ValueError("a fault of ours"), *[DOWN] * 10], []

    def get_object(path):
        if isinstance(answer := answers.pop(0) if answers else found, Exception):
            raise answer
        return answer

    api = SimpleNamespace(get_object=get_object, write=lambda *_: None)
    held = lease.Lease(api, "ns", "name", "us", duration=15, deadline=10, retry=2)
    held.run(clock, told.extend, lambda: told.append("exit"))
    assert told == [Elected(), Lapsed(), Elected() if goes_on else "exit"]


def test_a_watch_that_still_brings_news_long_after_the_server_ended_it_is_behind(monkeypatch):
    monkeypatch.setattr(watch, "time", clock := Clock())
    told = []

    def stream(*_, **__):
        yield []
        for _ in range(100):
            clock.now += 1
            yield [b'{"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "2"}}}']

    api = SimpleNamespace(pages=lambda *_: [decode_json('{"metadata": {"resourceVersion": "1"}}', Page)], stream=stream)
    watch.Watcher(api, NODE, told.extend).run(clock)
    assert [getattr(each, "live", "listed") for each in told[:5]] == ["listed", True, False, "listed", True]


def test_a_termination_that_waited_behind_a_hung_call_is_not_sent(monkeypatch):
    clock, outcomes, waiting = SimpleNamespace(now=0), [], [Resize("g", 1, 2), Terminate("g", "i")]
    queued = threading.Event()
    monkeypatch.setattr(runtime_module, "time", SimpleNamespace(monotonic=lambda: clock.now, sleep=lambda _: None))

    def step(inputs, now):
        outcomes.extend(each for each in inputs if isinstance(each, Outcome))
        return Step([waiting.pop(0) for _ in list(waiting)], [], now + 60)

    def hang(*_):
        queued.wait(60)
        clock.now = 61
        runtime.stop()

    runtime = Runtime(
        SimpleNamespace(step=step, leading=False), None, SimpleNamespace(resize=hang), lambda *_: queued.set()
    )
    runtime.run()
    assert [type(each.error) for each in outcomes] == [type(None), CalledOff]
