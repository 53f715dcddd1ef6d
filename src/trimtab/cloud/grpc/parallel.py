"""Reading many groups side by side, since the service has no call for them all, so that some that hang delay no other.

A group that has timed out is from then on read aside, and is not waited for until it has answered again.
"""

from collections.abc import Callable, Collection
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Generic, TypeVar

from trimtab.cloud.grpc.channel import TimedOut
from trimtab.model.errors import TrimtabError

T = TypeVar("T")

_WORKERS = 8
_LONGEST = 30
"""Well within the minute after which the controller takes a listing for stale."""
_GRACE = 0.5
"""How long the groups that are read aside get, once the others are done."""


class ParallelReader(Generic[T]):
    def __init__(self, read: Callable[[str], T], longest: float = _LONGEST) -> None:
        self._read, self._longest = read, longest
        self._main, self._aside = (ThreadPoolExecutor(_WORKERS, "grpc") for _ in range(2))
        self._running: dict[str, Future[T]] = {}
        """The reads that may still be running. No group has two at once."""
        self._silent: dict[str, str] = {}
        """The groups whose last read timed out, with its error."""
        self._waiting: set[str] = set()
        """Those whose turn did not come, and which go first the next time."""

    def read_all(self, groups: Collection[str]) -> tuple[dict[str, T], dict[str, str]]:
        """What was read, and why each of the others was not. An answer that comes late is dropped."""
        self._running = {name: read for name, read in self._running.items() if not read.done()}
        silent = {name: why for name, why in list(self._silent.items()) if name in groups}
        due = sorted(set(groups) - self._running.keys(), key=lambda name: (name not in self._waiting, name))
        reads = {
            name: (self._aside if name in silent else self._main).submit(self._read_noting_timeouts, name)
            for name in due
        }
        self._running |= reads
        wait([read for name, read in reads.items() if name not in silent], self._longest)
        wait([read for name, read in reads.items() if name in silent], _GRACE)
        self._waiting = {name for name, read in reads.items() if read.cancel()}
        found = {}
        unread = {name: silent.get(name, "the provider is too slow to get to it") for name in groups}
        for name, read in reads.items():
            if read.done() and not read.cancelled():
                try:
                    found[name] = read.result()
                    del unread[name]
                except TrimtabError as error:
                    unread[name] = str(error)
        return found, unread

    def _read_noting_timeouts(self, group: str) -> T:
        try:
            found = self._read(group)
        except TimedOut as error:
            self._silent[group] = str(error)
            raise
        self._silent.pop(group, None)
        return found
