"""List one kind, then follow it. Whenever it is not being followed, the controller is told so."""

import math
import random
import threading
import time
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import msgspec
import structlog

from trimtab.kube.client.api import Api, Expired, Status, failure
from trimtab.kube.codec.nesting import decode_json, decoder_of
from trimtab.kube.codec.resource import Resource, Stub
from trimtab.kube.config_maps import fetch
from trimtab.model.commands import Input, WatchState
from trimtab.model.errors import TryLater, Unreachable
from trimtab.model.objects import Drop, Object, Put, Replace

log = structlog.get_logger()
T = TypeVar("T")

_WATCH_SECONDS = 30
"""The server ends each watch after this. It is under the minute after which proxies cut a quiet connection."""
_OVERTIME = 15
"""A watch that has not ended this much later is dead, or so far behind that it is no better."""

_ASK_AGAIN_AFTER = 60
"""For a kind that the server lacks or forbids."""


class _Event(msgspec.Struct, Generic[T], gc=False):
    type: str
    object: T


_decode_stub = decoder_of(_Event[Stub])


class Watcher:
    def __init__(
        self, api: Api, resource: Resource, submit: Callable[[Sequence[Input]], None], poll: float = 10
    ) -> None:
        self._api, self._resource, self._submit, self._poll = api, resource, submit, poll
        self._decode = decoder_of(_Event[resource.wire])  # type: ignore[name-defined]
        self._version = ""
        self._odd: set[str] = set()
        self._failures = 0
        self._said = ""

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            resuming = bool(self._version)
            try:
                if not resuming:
                    self.list_all()
                self._follow(stop)
            except Exception as error:  # Whatever went wrong, the cache must not pass for current.
                # A resumed watch never says when it has caught up, and waits in silence if etcd has been restored.
                self._version = ""
                if absence := self._resource.absence(error):
                    self._do_without(absence, stop)
                    continue
                self._submit([WatchState(self._resource.kind, live=False, problem=str(error))])
                self._complain(error)
                # A server that says our version is too old is up, however long it was down before.
                if not (resuming and isinstance(error, Expired)):
                    stop.wait(min(0.5 * 2**self._failures, 10) * random.uniform(0.5, 1))
                    self._failures = min(self._failures + 1, 5)

    def _do_without(self, absence: Replace, stop: threading.Event) -> None:
        """For a while. A single object that may not be watched is polled for."""
        kind, single = self._resource.kind, self._resource.only
        for _ in range(math.ceil(_ASK_AGAIN_AFTER / self._poll) if single else 1):
            try:
                self._submit([fetch(self._api, self._resource) if single else absence, WatchState(kind, live=True)])
            except Exception as error:
                self._submit([WatchState(kind, live=False, problem=str(error))])
            if stop.wait(self._poll if single else _ASK_AGAIN_AFTER):
                return

    def _complain(self, error: Exception) -> None:
        """Of what waiting will not cure. The controller reports outages, but only once it has made a plan."""
        if not isinstance(error, TryLater | Unreachable) and str(error) != self._said:
            self._said = str(error)
            log.error("cannot watch", kind=self._resource.name, cause=error)

    def list_all(self) -> None:
        objects: list[Object] = []
        for page in self._api.pages(self._resource.path(), self._resource.selector, self._resource.wire):
            objects += [self._read(item)[0] for item in page.items or ()]
        self._odd &= {each.key for each in objects}
        self._submit([Replace(self._resource.kind, objects)])
        self._version = page.metadata.resource_version

    def _follow(self, stop: threading.Event) -> None:
        params: dict[str, str | int] = {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": self._version,
            "timeoutSeconds": _WATCH_SECONDS,
            **self._resource.selector,
        }
        patience, began = _WATCH_SECONDS + _OVERTIME, time.monotonic()
        for lines in self._api.stream(self._resource.path(), params, timeout=patience):
            if stop.is_set():
                return
            if time.monotonic() > began + patience:
                raise TryLater(f"{self._resource.plural} change faster than they can be read; give trimtab more CPU")
            news: list[Input] = [] if lines else [WatchState(self._resource.kind, live=True)]
            try:
                for line in lines:
                    self._handle(line, news)
            finally:
                self._submit(news)
        self._failures, self._said = 0, ""
        stop.wait(0.1)  # In case a proxy ends every watch at once.

    def _handle(self, line: bytes, news: list[Input]) -> None:
        try:
            # Of an object that has gone only the name is wanted.
            event = _decode_stub(line) if line.startswith(b'{"type":"DELETED"') else self._decode(line)
        except msgspec.ValidationError:
            event = decode_json(line, _Event[msgspec.Raw])
        if event.type in ("ADDED", "MODIFIED"):
            decoded, self._version = self._read(event.object)
            news.append(Put(decoded))
            return
        if event.type == "ERROR":
            status = decode_json(line, _Event[Status]).object
            raise failure(status.code, status.message)
        stub = event.object if isinstance(event.object, Stub) else _decode_stub(line).object
        self._version = stub.metadata.resource_version
        if event.type == "DELETED":
            self._odd.discard(stub.key)
            news.append(Drop(self._resource.kind, stub.key))

    def _read(self, given: msgspec.Raw | msgspec.Struct) -> tuple[Object, str]:
        decoded, version, fault = self._resource.read(given)
        # The plan reports odd nodes itself.
        if fault and decoded.key not in self._odd and not getattr(decoded, "fault", ""):
            self._odd.add(decoded.key)
            log.warning("cannot read an object", kind=self._resource.name, name=decoded.key, problem=fault)
        return decoded, version
