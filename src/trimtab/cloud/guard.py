"""What stands between the controller and any provider, ours or a plugin's.

A provider may raise anything, never answer, or answer with nonsense. None of that may read as "no groups", cost
another group its turn, or lead to a write.
"""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TypeVar

from msgspec.structs import replace

from trimtab.cloud.soundness import flaws, require_listing
from trimtab.model.duration import format_duration
from trimtab.model.errors import TrimtabError, TryLater, Unreachable
from trimtab.model.group import Listing, NodeGroup, Oddity
from trimtab.model.protocols import Provider

T = TypeVar("T")
_CLOSING_PATIENCE = 10


class Guard:
    patience: float = 120
    """Seconds for one call. A first listing of many groups is the slowest."""

    def __init__(
        self,
        name: str,
        make: Callable[[Callable[[], None]], Provider],
        before_write: Callable[[], None],
        complete: Callable[[NodeGroup], NodeGroup] = lambda group: group,
        recall: Callable[[], Listing] = Listing,
    ) -> None:
        """`make` is given a `before_write` that also stops the writes of a call that we have given up on. `recall`
        gives the groups as the last leader knew them."""
        self._who = f"the {name} provider"
        self._before_write = before_write
        self._complete = complete
        self._recall = recall
        self._listings = 0
        self._abandoned: dict[str, threading.Thread] = {}
        """By kind of call: the thread of one that has outlasted its time."""
        self._last: dict[str, NodeGroup] = {}
        """Each group as it last made sense."""
        self._returned: dict[str, NodeGroup] = {}
        self._held: dict[str, str] = {}
        """Why each group that made no sense in the last listing is not written to."""
        self._provider = self._call("its start", lambda: make(self._may_write))

    def list_groups(self) -> Listing:
        listing, self._held = self._call("a listing", self._vetted)
        # A group that is unread from the start is known only to the last leader. Our first listing may be a
        # standby's, long before we lead, so the second asks again.
        if self._held and self._listings < 2:
            self._last |= {group.name: group for group in self._recall().groups}
        self._listings += 1
        kept = {name: self._last[name] for name in self._held if name in self._last}
        self._last = {group.name: group for group in listing.groups} | kept
        # Left out, their nodes on the way would be bought again elsewhere. The planner holds whatever is unread.
        frozen = (replace(group, failure=None, cannot_shrink=self._held[name]) for name, group in kept.items())
        warnings = (Oddity(f"group {name}", f"left as it is, because {why}") for name, why in self._held.items())
        oddities = (*listing.oddities, *warnings)
        if not (self._last or oddities):
            oddities = (Oddity("discovery", f"{self._who} lists no node groups; check its settings"),)
        return Listing(self._reuse((*listing.groups, *frozen)), oddities, tuple(self._held.items()))

    def resize(self, group: str, expected: int, size: int) -> None:
        self._write(group, lambda: self._provider.resize(group, expected, size))

    def terminate(self, group: str, instance: str, force: bool = False) -> None:
        self._write(group, lambda: self._provider.terminate(group, instance, force))

    def close(self) -> None:
        with suppress(TrimtabError):
            self._call("its end", lambda: self._provider.close(), _CLOSING_PATIENCE)

    def _vetted(self) -> tuple[Listing, dict[str, str]]:
        """The sound groups, and why each of the others is held."""
        listing = self._provider.list_groups()
        require_listing(listing)
        groups = listing.groups
        held = dict(flaws(groups)) | {str(name): str(why) for name, why in dict(listing.unread).items()}
        sound = tuple(self._complete(group) for group in groups if group.name not in held)
        return Listing(sound, tuple(listing.oddities)), held

    def _reuse(self, groups: Iterable[NodeGroup]) -> tuple[NodeGroup, ...]:
        """A group that has not changed is the very object of the last listing, so the planner can tell at once."""
        last = self._returned
        self._returned = {each.name: last[each.name] if last.get(each.name) == each else each for each in groups}
        return tuple(self._returned.values())

    def _write(self, group: str, write: Callable[[], None]) -> None:
        if why := self._held.get(group):
            raise TryLater(f"group {group} is left as it is, because {why}")
        self._before_write()
        self._call(f"a write to group {group}", write)

    def _may_write(self) -> None:
        if threading.current_thread() in list(self._abandoned.values()):
            raise TryLater("the call has outlasted its time")
        self._before_write()

    def _call(self, what: str, call: Callable[[], T], patience: float | None = None) -> T:
        """A thread cannot be stopped, so one that hangs bars the next call of its kind, which might overtake it."""
        if what in self._abandoned and self._abandoned[what].is_alive():
            raise TryLater(f"{self._who} is still busy with {what}; check it, or restart trimtab")
        answers: SimpleQueue[tuple[T] | BaseException] = SimpleQueue()

        def run() -> None:
            try:
                answers.put((call(),))
            except BaseException as error:  # Even sys.exit().
                answers.put(error)

        seconds = patience or self.patience
        thread = threading.Thread(target=run, name="provider", daemon=True)
        thread.start()
        try:
            answer = answers.get(timeout=seconds)
        except Empty:
            self._abandoned[what] = thread
            raise Unreachable(f"{self._who} took over {format_duration(seconds)} for {what}; check it") from None
        if isinstance(answer, TrimtabError):
            raise answer
        if isinstance(answer, BaseException):
            raise Unreachable(f"{self._who} failed in {what}, with {answer!r}; tell its authors") from answer
        return answer[0]
