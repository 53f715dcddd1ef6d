"""Whether the cache can be acted on. A late decision is better than one made on what is known to be out of date."""

from trimtab.model.commands import WatchState
from trimtab.model.objects import KINDS, Kind


class Freshness:
    def __init__(self) -> None:
        self._down: dict[Kind, str] = dict.fromkeys(KINDS, "not listed yet")
        self.lapsed = False
        """The Lease has not been renewed, so another replica may be acting."""

    @property
    def current(self) -> bool:
        return not (self._down or self.lapsed)

    def note(self, watch: WatchState) -> bool:
        """Returns whether the watch has just come back."""
        if watch.live:
            return self._down.pop(watch.kind, None) is not None
        self._down[watch.kind] = watch.problem
        return False

    def doubt(self, *, stale_listing: bool) -> str:
        """Why no decision should be made, if so."""
        if self._down:
            return f"a watch is down: {next(iter(self._down.values()))}"
        if self.lapsed:
            return "the Lease could not be renewed"
        return "the node groups could not be listed" if stale_listing else ""
