"""What the other threads have for the stepping thread."""

import threading
from collections.abc import Sequence
from queue import Empty, SimpleQueue

from trimtab.model.commands import Input
from trimtab.model.objects import Replace

_MOST_OBJECTS = 50_000


class Inbox:
    def __init__(self) -> None:
        self._queue: SimpleQueue[Sequence[Input]] = SimpleQueue()
        self._room = threading.Condition(threading.Lock())
        self._objects = 0

    def put(self, inputs: Sequence[Input]) -> None:
        """Never waits, so it is safe from a signal handler too."""
        self._queue.put(inputs)

    def put_when_there_is_room(self, inputs: Sequence[Input]) -> None:
        """For watches, whose news has no end. What is not read meanwhile stays with the API server."""
        with self._room:
            while self._objects >= _MOST_OBJECTS:
                self._room.wait()
            for each in inputs:
                self._objects += len(each.objects) if isinstance(each, Replace) else 1
            self._queue.put(inputs)

    def take(self, timeout: float) -> list[Input]:
        """All that there is, once there is anything."""
        try:
            inputs = list(self._queue.get(timeout=timeout))
        except Empty:
            return []
        with self._room:
            for _ in range(self._queue.qsize()):
                inputs += self._queue.get()
            self._objects = 0
            self._room.notify_all()
        return inputs
