"""A slow stepping thread makes the watches wait, and nothing else."""

import threading

from tests.builders import pod
from trimtab.control import inbox as inbox_module
from trimtab.control.inbox import Inbox
from trimtab.model.commands import Stopping
from trimtab.model.objects import Put, Replace
from trimtab.model.pod import Pod


def test_a_watch_waits_until_its_earlier_news_has_been_taken(monkeypatch):
    monkeypatch.setattr(inbox_module, "_MOST_OBJECTS", 2)
    inbox, waiting = Inbox(), threading.Event()
    listing, change = Replace(Pod, [pod("a"), pod("b")]), Put(pod("c"))
    wait = inbox._room.wait
    monkeypatch.setattr(inbox._room, "wait", lambda: (waiting.set(), wait()))

    inbox.put_when_there_is_room([listing])
    threading.Thread(target=inbox.put_when_there_is_room, args=([change],), daemon=True).start()
    assert waiting.wait(30)
    inbox.put([Stopping()])

    assert inbox.take(30) == [listing, Stopping()]
    assert inbox.take(30) == [change]
