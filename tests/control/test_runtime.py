"""The threads around the controller."""

import threading
from types import SimpleNamespace

from trimtab.control.controller import Step
from trimtab.control.runtime import Runtime
from trimtab.model.commands import Evict, Outcome, ReleaseNode, Resize, Stopping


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


def test_a_group_that_hangs_holds_up_its_own_writes_and_no_others():
    sent, all_through = [], threading.Event()
    others = [Resize(f"group-{number}", 0, 1) for number in range(20)]
    first = [Resize("stuck", 0, 1), others.pop(), Resize("stuck", 1, 2)]

    def step(inputs, now):
        commands = [first.pop(0) for _ in list(first)]
        if any(isinstance(each, Outcome) for each in inputs) and others:
            commands.append(others.pop())
        elif len(sent) == 20:
            all_through.set()
            runtime.stop()
        return Step(commands, [], now + 60)

    def resize(group, _, size):
        if (group, size) == ("stuck", 1) and not all_through.wait(30):
            runtime.stop()
        sent.append((group, size))

    runtime = Runtime(SimpleNamespace(step=step, leading=False), None, SimpleNamespace(resize=resize), lambda *_: None)
    runtime.run()
    assert sent[20:] == [("stuck", 1), ("stuck", 2)]
