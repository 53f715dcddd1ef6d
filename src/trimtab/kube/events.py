"""Writes Events from a thread of their own, so that they can never hold up a decision or a drain.

They are best effort. Each kind of pod event queues apart, behind all the others, and what finds no room is dropped.
"""

import secrets
import threading
from collections import OrderedDict, defaultdict, deque
from collections.abc import Hashable, Iterable
from contextlib import suppress

import structlog
from msgspec import Struct

from trimtab.kube.client.api import Api
from trimtab.kube.codec.paths import collection_path, object_path
from trimtab.kube.codec.times import format_time
from trimtab.kube.codec.wire import Json
from trimtab.model.errors import Refused, TrimtabError

log = structlog.get_logger()

_SOURCE = "cluster-autoscaler"
_QUIET = 300
_ROOM = 500
_LONGEST = 1024


class Subject(Struct, frozen=True):
    kind: str
    key: str
    uid: str | None
    """`kubectl describe` finds events by it. None has it looked up, for a ConfigMap that is not watched."""
    api_version: str = "v1"


class Event(Struct, frozen=True):
    subject: Subject
    reason: str
    message: object
    """Made into text only if it is written."""
    warning: bool = False

    @property
    def identity(self) -> Hashable:
        """The status ConfigMap stands for every group and node, so there the message counts too."""
        return self.subject, self.reason, self.warning, self.message if self.subject.uid is None else ""


class EventQueue:
    def __init__(self, *, repeat: bool) -> None:
        self._repeat = repeat
        self._recent: OrderedDict[Hashable, float] = OrderedDict()
        self._lanes: dict[str, deque[tuple[Event, float]]] = defaultdict(deque)
        self._changed = threading.Condition()
        self._closed = False

    def offer(self, events: Iterable[Event], now: float) -> None:
        """Stops at the first that finds no room, so that a flood costs no more than the queue holds."""
        while self._recent and next(iter(self._recent.values())) <= now - _QUIET:
            self._recent.popitem(last=False)
        with self._changed:
            for event in events:
                if event.identity in self._recent:
                    continue
                lane = self._lanes[event.reason if event.subject.kind == "Pod" else ""]
                if len(lane) >= _ROOM:
                    break
                lane.append((event, now))
                self._changed.notify()
                if not self._repeat:
                    self._recent[event.identity] = now

    def take(self) -> tuple[Event, float] | None:
        """Waits for the next. None once it is closed and empty."""
        with self._changed:
            self._changed.wait_for(lambda: self._closed or any(self._lanes.values()))
            waiting = [lane for lane in self._lanes.values() if lane]
            return (self._lanes[""] or min(waiting, key=len)).popleft() if waiting else None

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()


def write_events(api: Api, queue: EventQueue) -> None:
    said: set[type] = set()
    while taken := queue.take():
        try:
            body = _encode(api, *taken)
            api.write("POST", collection_path("v1", "events", body["metadata"]["namespace"]), body)
        except Exception as error:  # Whatever is wrong with one event, the next may still go.
            if type(error) not in said:
                said.add(type(error))
                cause = error if isinstance(error, TrimtabError) else repr(error)
                log.warning("cannot write an event; others may be missing too", cause=cause)


def _encode(api: Api, event: Event, at: float) -> Json:
    namespace, _, name = event.subject.key.rpartition("/")
    uid, message = event.subject.uid, str(event.message)
    if uid is None:
        with suppress(Refused):
            uid = api.get_object(object_path("v1", "configmaps", event.subject.key))["metadata"]["uid"]
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": f"{name[:230].rstrip('.-')}.{secrets.token_hex(8)}", "namespace": namespace or "default"},
        "involvedObject": {"apiVersion": event.subject.api_version, "kind": event.subject.kind}
        | {"namespace": namespace, "name": name, "uid": uid or ""},
        "type": "Warning" if event.warning else "Normal",
        "reason": event.reason,
        "message": message if len(message) <= _LONGEST else f"{message[: _LONGEST - 3]}...",
        "source": {"component": _SOURCE},
        "reportingComponent": _SOURCE,
        "firstTimestamp": format_time(at),
        "lastTimestamp": format_time(at),
        "count": 1,
    }
