"""The planner's whole input, as plain values that outlast the step in which they were seen."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from trimtab.accelerators.vendors import Vendors, bundled_vendors, vendors_with
from trimtab.model.dra import Matcher
from trimtab.model.group import Listing
from trimtab.model.memory import Memory
from trimtab.model.objects import Change, Object
from trimtab.model.policy import Policy
from trimtab.state.store import Store


class Situation(Struct, frozen=True, kw_only=True):
    at: float
    policy: Policy
    memory: Memory
    cloud: Listing
    accelerators: Sequence[Any] = ()
    """The user's documents of vendor rows."""
    objects: Sequence[Object] = ()
    facts: Sequence[Change] = ()
    """Which kinds could be listed, and the server's release."""

    def vendors(self) -> Vendors:
        return vendors_with(self.accelerators) if self.accelerators else bundled_vendors()

    def store(self, matches: Matcher) -> Store:
        store = Store(self.policy, self.vendors(), matches)
        for fact in self.facts:
            store.apply(fact)
        store.put(self.objects)
        store.cloud = self.cloud
        return store
