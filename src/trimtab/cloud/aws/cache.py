"""Answers that change slowly, kept so that a listing costs few calls and outlives AWS's bad minutes."""

import random
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Generic, TypeVar

from trimtab.model.errors import Forbidden, NotFound, Refused, TrimtabError, TryLater, Unreachable

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")

_AFTER_DENIAL, _AFTER_REFUSAL = 300, 60
"""Seconds until a question that was refused is asked again."""
_REST, _LONGEST_REST = 30, 600
"""How long AWS is left alone after it gave no answer. Otherwise each key would sit out its own retries. The rest grows
while a service stays out of reach, as it does for good in a private network that has no endpoint for it."""


class Cache(Generic[K, T]):
    """Remembers refusals too, and serves an old answer until AWS gives a new one or says that there is none."""

    def __init__(self, clock: Callable[[], float], fetch: Callable[[K], T], lifetime: Callable[[K, T], float]) -> None:
        self._clock, self._fetch, self._lifetime = clock, fetch, lifetime
        self._answers: dict[K, tuple[float, T | Refused]] = {}
        """Each with the time at which it falls due."""
        self._locks: dict[K, threading.Lock] = {}
        self._rest: tuple[float, TrimtabError | None] = 0, None
        """Until when AWS is left alone, and why."""
        self._silent_since: float | None = None

    def get(self, key: K) -> T:
        with self._locks.setdefault(key, threading.Lock()):
            if self._due(key):
                self._renew(key)
            answer = self._answers[key][1]
        if isinstance(answer, Refused):
            raise answer.with_traceback(None)
        return answer

    def prefetch(self, keys: Iterable[K], fetch: Callable[[list[K]], Mapping[K, T]], *, least: int, most: int) -> None:
        """Fetch in batches, if at least `least` keys are due. What a batch misses is later fetched alone."""
        due = [key for key in dict.fromkeys(keys) if self._due(key)]
        if len(due) < least or self._clock() < self._rest[0]:
            return
        for start in range(0, len(due), most):
            with suppress(Refused, TryLater, Unreachable), _decoding():
                for key, answer in fetch(due[start : start + most]).items():
                    self._keep(key, answer)

    def _due(self, key: K) -> bool:
        return key not in self._answers or self._clock() >= self._answers[key][0]

    def _keep(self, key: K, answer: T) -> None:
        # Jitter, or all that the first listing read would fall due in one later listing.
        self._answers[key] = self._clock() + self._lifetime(key, answer) * random.uniform(0.75, 1), answer

    def _renew(self, key: K) -> None:
        old = self._answers.get(key)
        until, trouble = self._rest
        if self._clock() < until and old:
            return
        if self._clock() < until and isinstance(trouble, Unreachable):
            raise trouble.with_traceback(None)
        try:
            with _decoding():
                self._keep(key, self._fetch(key))
            self._silent_since = None
        except Refused as refusal:
            retry_at = self._clock() + (_AFTER_DENIAL if isinstance(refusal, Forbidden) else _AFTER_REFUSAL)
            if old and not isinstance(old[1], Refused) and not isinstance(refusal, NotFound):
                self._answers[key] = retry_at, old[1]
            else:
                self._answers[key] = retry_at, refusal
        except (TryLater, Unreachable) as error:
            now = self._clock()
            if isinstance(error, TryLater) or not self._silent_since:
                self._silent_since = now
            self._rest = now + min(max(now - self._silent_since, _REST), _LONGEST_REST), error
            if not old:
                raise


@contextmanager
def _decoding() -> Iterator[None]:
    """A reply that cannot be decoded costs what a refusal would, and never the listing or a group that has nodes."""
    try:
        yield
    except (LookupError, ValueError, TypeError) as error:
        raise Refused(f"AWS's reply was not understood ({error!r}); a newer trimtab may read it") from error
