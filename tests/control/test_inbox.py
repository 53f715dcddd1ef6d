"""A slow stepping thread makes a flooding watch wait, and nothing else."""

import threading

import pytest

from tests.builders import pod
from trimtab.control import inbox as inbox_module
from trimtab.control.inbox import Inbox
from trimtab.model.commands import Stopping, WatchState
from trimtab.model.controls import Controls, Pause
from trimtab.model.node import Node
from trimtab.model.objects import Put, Replace
from trimtab.model.pod import Pod

LISTING, CHANGE = Replace(Pod, [pod("a"), pod("b")]), Put(pod("c"))


def watch(inbox, *news):
    thread = threading.Thread(target=lambda: [inbox.put_and_await_room([each]) for each in news], daemon=True)
    thread.start()
    return thread


@pytest.fixture
def flooded(monkeypatch):
    monkeypatch.setattr(inbox_module, "_MOST_OBJECTS", 2)
    inbox, waiting = Inbox(), threading.Event()
    wait = inbox._room.wait
    monkeypatch.setattr(inbox._room, "wait", lambda: (waiting.set(), wait()))
    watch(inbox, LISTING, CHANGE)
    assert waiting.wait(30)
    return inbox


def test_a_watch_waits_until_its_earlier_news_has_been_taken(flooded):
    flooded.put([Stopping()])

    assert flooded.take(30) == [LISTING, Stopping()]
    assert flooded.take(30) == [CHANGE]


def test_a_flood_of_pods_holds_up_neither_a_pause_nor_word_that_a_watch_is_down(flooded):
    pause, down = Put(Controls("", (Pause("down"),))), WatchState(Node, live=False, problem="no answer")
    watch(flooded, pause).join(5)
    watch(flooded, down).join(5)

    assert flooded.take(30) == [LISTING, pause, down]
