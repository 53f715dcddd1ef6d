"""What the other threads have for the stepping thread."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from queue import Empty, SimpleQueue

from trimtab.model.commands import Input
from trimtab.model.objects import Replace

_MOST_OBJECTS = 50_000


class Inbox:
    def __init__(self) -> None:
        self._queue: SimpleQueue[Sequence[Input]] = SimpleQueue()
        self._lock = threading.Lock()
        self._room = threading.Condition(self._lock)
        self._untaken: dict[int, int] = defaultdict(int)
        """Objects, by the thread that sent them."""

    def put(self, inputs: Sequence[Input]) -> None:
        """Never waits, so it is safe from a signal handler too."""
        self._queue.put(inputs)

    def put_and_await_room(self, inputs: Sequence[Input]) -> None:
        """For watches, whose news has no end. What is not read meanwhile stays with the API server.

        Each waits only for its own, and what it has read goes in first. Otherwise a flood of pods would let a step act
        without a pause that had already come, or without word that a watch is down."""
        sender = threading.get_ident()
        with self._lock:  # Quicker than entering the condition, and this runs for each event.
            for each in inputs:
                self._untaken[sender] += len(each.objects) if type(each) is Replace else 1
            self._queue.put(inputs)
            while self._untaken[sender] >= _MOST_OBJECTS:
                self._room.wait()

    def take(self, timeout: float) -> list[Input]:
        """All that there is, once there is anything."""
        try:
            inputs = list(self._queue.get(timeout=timeout))
        except Empty:
            return []
        with self._room:
            for _ in range(self._queue.qsize()):
                inputs += self._queue.get()
            self._untaken.clear()
            self._room.notify_all()
        return inputs
