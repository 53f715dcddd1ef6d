"""Leader election on the Lease that Cluster Autoscaler uses, so that the two never act together.

Only our own monotonic clock is trusted: a holder has lapsed once we have watched its Lease go unchanged for
the Lease's duration. A leader that cannot renew stops writing, and may go on if the Lease still names it when the
server is back. Once anyone else has had it, what the leader remembers is void, and it must exit.
"""

import math
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import structlog

from trimtab.kube.client.api import Api
from trimtab.kube.codec.paths import collection_path
from trimtab.kube.codec.times import format_time
from trimtab.kube.codec.wire import Json
from trimtab.model.commands import Elected, Input, Lapsed
from trimtab.model.errors import NotFound, Refused, TrimtabError, TryLater

log = structlog.get_logger()

_OTHER_FIXES = "check --namespace, or pass --leader-elect=false"


class Lease:
    def __init__(
        self, api: Api, namespace: str, name: str, identity: str, *, duration: float, deadline: float, retry: float
    ) -> None:
        self._api, self._name, self._identity = api, name, identity
        self._duration, self._deadline, self._retry = duration, deadline, retry
        self._leases = collection_path("coordination.k8s.io/v1", "leases", namespace)
        self._path = f"{self._leases}/{name}"
        self._good_until = -math.inf
        self._seen: tuple[object, float] = None, 0
        self._holder = self._said = ""
        self._has_led = False
        self.failure: TrimtabError | None = None

    def require(self) -> None:
        """Called right before every write."""
        if time.monotonic() >= self._good_until:
            raise TryLater("this process does not hold the Lease")

    def run(
        self, stop: threading.Event, submit: Callable[[Sequence[Input]], None], on_failure: Callable[[], None]
    ) -> None:
        holding = False
        while not stop.is_set():
            began = time.monotonic()
            if holding and began >= self._good_until:
                holding = False
                log.warning("the Lease has lapsed; writing nothing until it is renewed")
                submit([Lapsed()])
            try:
                if self._try_to_hold():
                    self._good_until, self._has_led, self._said = began + self._deadline, True, ""
                    if not holding:
                        holding = True
                        log.info("elected leader", identity=self._identity)
                        submit([Elected()])
                elif self._has_led:
                    self._good_until = -math.inf
                    why = f"held by {self._holder or 'no one'}"
                    self.failure = Refused(f"lost the Lease {self._name} ({why}); start trimtab again to stand by")
                else:
                    self._say(f"held by {self._holder}")
            except Exception as error:  # If this thread died, a standby would look well and never lead.
                if isinstance(error, Refused) and self._seen[0] is None and not self._has_led:
                    self.failure = Refused(f"cannot take the Lease {self._name}: {error}; {_OTHER_FIXES}")
                else:
                    self._say(str(error))
            if self.failure:
                on_failure()
                return
            # Counted from the start, so that a call that hung leaves time for another before the deadline.
            stop.wait(max(began + self._retry - time.monotonic(), 0))

    def release(self) -> None:
        """Spare the next leader the wait."""
        held, self._good_until = time.monotonic() < self._good_until, -math.inf
        with suppress(TrimtabError):
            lease = self._api.get_object(self._path) if held else {}
            if lease.get("spec", {}).get("holderIdentity") == self._identity:
                lease["spec"] |= {"holderIdentity": "", "leaseDurationSeconds": 1}
                self._api.write("PUT", self._path, lease)

    def _try_to_hold(self) -> bool:
        try:
            lease = self._api.get_object(self._path)
        except NotFound:
            self._holder = ""
            if self._has_led and time.monotonic() >= self._good_until:
                return False
            lease = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": self._name}}
            self._api.write("POST", self._leases, lease | {"spec": self._claim({})})
            return True
        spec = lease.get("spec", {})
        if spec != self._seen[0]:
            self._seen = spec, time.monotonic()
        self._holder = spec.get("holderIdentity", "")
        lapsed = time.monotonic() > self._seen[1] + spec.get("leaseDurationSeconds", self._duration)
        if self._holder != self._identity and (self._has_led or (self._holder and not lapsed)):
            return False
        self._api.write("PUT", self._path, lease | {"spec": self._claim(spec)})
        return True

    def _claim(self, spec: Json) -> Json:
        now = format_time(time.time(), "%Y-%m-%dT%H:%M:%S.%fZ")
        claim = spec | {"renewTime": now, "leaseDurationSeconds": math.ceil(self._duration)}
        if spec.get("holderIdentity") != self._identity:
            transitions = spec.get("leaseTransitions", 0) + bool(spec)
            claim |= {"holderIdentity": self._identity, "acquireTime": now, "leaseTransitions": transitions}
        return claim

    def _say(self, why: str) -> None:
        if why != self._said and self._has_led:
            log.warning("cannot renew the Lease", why=why)
        elif why != self._said:
            log.info("waiting for the Lease", why=why)
        self._said = why
