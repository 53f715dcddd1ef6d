"""The replayed server's storage: the objects of one resource, and the events that led to them."""

import threading
import time
from collections.abc import Iterable, Iterator, Sequence

from bench.blackbox.objects.item import Change, Item

_KEPT_EVENTS = 300_000
_EVENTS_PER_WRITE = 64


class Expired(Exception):
    """The events that follow that version are no longer kept."""


def _event(kind: bytes, item: Item, version: int) -> bytes:
    return b'{"type":"%s","object":%s}\n' % (kind, item.resource.typed(item.json(version)))


class History:
    """Versions count this resource's events. Objects that were there from the start have version 1."""

    def __init__(self) -> None:
        self.objects: dict[str, tuple[Item, int]] = {}
        self._events: list[bytes] = []
        self._version = 1
        self._changed = threading.Condition()

    def seed(self, item: Item) -> None:
        self.objects[item.key] = item, 1

    def record(self, changes: Iterable[Change], *, unseen: bool = False) -> float:
        """Watches get them all at once, ready to send. Returns the monotonic time of that."""
        with self._changed:
            for item, deleted in changes:
                self._version += 1
                kind = b"DELETED" if deleted else b"MODIFIED" if item.key in self.objects else b"ADDED"
                self._events.append(_event(kind, item, self._version))
                if deleted:
                    del self.objects[item.key]
                else:
                    self.objects[item.key] = item, self._version
            del self._events[: None if unseen else -_KEPT_EVENTS]
            self._changed.notify_all()
            return time.monotonic()

    def snapshot(self) -> tuple[list[tuple[Item, int]], int]:
        with self._changed:
            return list(self.objects.values()), self._version

    def follow(self, version: int, seconds: float) -> Iterator[Sequence[bytes]]:
        """The events after that version, for so long."""
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            with self._changed:
                if version == self._version:
                    self._changed.wait(left)
                start = len(self._events) - (self._version - version)
                if start < 0:
                    raise Expired
                events = self._events[start : start + _EVENTS_PER_WRITE]
            version += len(events)
            yield events
