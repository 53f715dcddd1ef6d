"""The threads around the controller."""

import threading
from types import SimpleNamespace

from trimtab.control.controller import Step
from trimtab.control.runtime import Runtime
from trimtab.model.commands import Evict, ReleaseNode, Stopping


def test_evictions_that_wait_for_their_turn_are_not_sent_once_the_drain_is_off():
    sent, called_off = [], threading.Event()
    wave = [Evict(f"ns/p-{number}", "", 30, "n") for number in range(100)]

    def step(inputs, now):
        commands = [ReleaseNode("n", "")] if Stopping() in inputs else [wave.pop(0) for _ in list(wave)]
        return Step(commands, [], now + 60)

    def evict(pod, *_):
        sent.append(pod)
        if not called_off.is_set():
            runtime.stop()
        called_off.wait(60)

    def observe(step, _):
        if ReleaseNode("n", "") in step.commands:
            called_off.set()

    cluster = SimpleNamespace(evict=evict, release_node=lambda node, _: sent.append(node))
    runtime = Runtime(SimpleNamespace(step=step, leading=False), cluster, None, observe)
    runtime.run()
    assert sent == ["ns/p-0", "n"]
