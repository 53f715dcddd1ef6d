"""The rules that the controller counts on, as one scenario that any provider must get through.

It needs no test framework, so that a plugin's author may use any.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from trimtab.cloud.soundness import flaws, require_listing
from trimtab.model.errors import Refused, TrimtabError, TryLater
from trimtab.model.group import NodeGroup
from trimtab.model.protocols import Provider

_GROWTH = 3
"""With a first, a middle and a last, ending the wrong one shows."""
_POLLS = 600


def check_provider(provider: Provider, group: str, *, wait: Callable[[], object] = lambda: time.sleep(1)) -> None:
    """Launch three machines in `group` and end them again. Raise `AssertionError` at the first rule that is broken.

    The group must be at its minimum size, with room for three more. `wait` lets the cloud move on, and is called up
    to 600 times for one change."""
    scenario = _Scenario(provider, group, wait)
    with _rule("a listing describes each group soundly"):
        start = scenario.read()
    base, top = start.size, start.size + _GROWTH
    old = _running(start)
    if not (base == start.min_size == len(old) and top <= start.max_size):
        raise ValueError(f"group {group} must be at its minimum size, with room for {_GROWTH} more nodes")

    with _rule("resize raises TryLater, and changes nothing, unless the size is the one expected"):
        _raises(TryLater, lambda: provider.resize(group, base + 1, base + 2))
        scenario.stays(base, old)
    with _rule("resize sets the size, and instances follow"):
        provider.resize(group, base, top)
        running = _running(scenario.until(lambda now: now.size == len(_running(now)) == top and old < _running(now)))
    with _rule("a resize that is repeated buys nothing more"):
        _raises(TryLater, lambda: provider.resize(group, base, top))
        scenario.stays(top, running)
    with _rule("resize raises TryLater rather than end an instance"):
        _raises(TryLater, lambda: provider.resize(group, top, top - 1))
        scenario.stays(top, running)
    with _rule("terminate ends nothing for an instance that is not in the group"):
        with suppress(Refused):
            provider.terminate(group, "no-such-instance")
        scenario.stays(top, running)
    with _rule("a write to a group that does not exist raises one of trimtab's errors"):
        _raises(TrimtabError, lambda: provider.resize("no-such-group", 0, 1))

    first, middle, last = sorted(running - old)
    for instance in (middle, last, first):
        running -= {instance}
        scenario.end(instance, running)
    if old:
        with _rule("terminate raises Refused at the minimum size"):
            _raises(Refused, lambda: provider.terminate(group, min(old)))
            scenario.stays(base, old)
    with _rule("close does not raise"):
        provider.close()


class _Scenario:
    def __init__(self, provider: Provider, group: str, wait: Callable[[], object]) -> None:
        self._provider, self._group, self._wait = provider, group, wait
        self._others: dict[str, int] | None = None

    def read(self) -> NodeGroup:
        listing = self._provider.list_groups()
        require_listing(listing)
        for name, why in (*flaws(listing.groups), *dict(listing.unread).items()):
            raise AssertionError(f"group {name} cannot be used: {why}")
        groups = {each.name: each for each in listing.groups}
        _require(self._group in groups, f"group {self._group} is not listed")
        others = {name: each.size for name, each in groups.items() if name != self._group}
        _require(self._others in (None, others), f"the other groups went from {self._others} to {others}")
        self._others = others
        return groups[self._group]

    def until(self, holds: Callable[[NodeGroup], bool]) -> NodeGroup:
        for _ in range(_POLLS):
            if holds(group := self.read()):
                return group
            self._wait()
        raise AssertionError(_state(group))

    def stays(self, size: int, running: set[str]) -> None:
        self._wait()
        group = self.read()
        _require((group.size, _running(group)) == (size, running), _state(group))

    def end(self, instance: str, rest: set[str]) -> None:
        with _rule("terminate ends that very instance, and lowers the size by one"):
            self._provider.terminate(self._group, instance, False)
            self.until(lambda now: now.size <= len(rest) and len(_running(now)) <= len(rest))
            self.stays(len(rest), rest)
        with _rule("a terminate that is repeated does nothing"):
            self._provider.terminate(self._group, instance, False)
            self.stays(len(rest), rest)


def _running(group: NodeGroup) -> set[str]:
    return {each.id for each in group.instances if not each.leaving}


def _state(group: NodeGroup) -> str:
    return f"the size is {group.size}, and the instances are {sorted(_running(group))}"


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)


def _raises(kind: type[TrimtabError], call: Callable[[], None]) -> None:
    with suppress(kind):
        call()
        raise AssertionError("it raised nothing")


@contextmanager
def _rule(text: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        found = error if isinstance(error, AssertionError) else f"it raised {error!r}"
        raise AssertionError(f"The rule is that {text}. But {found}") from error
