"""The planner's whole input, as plain values that outlast the step in which they were seen."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from trimtab.accelerators.vendors import Vendors, bundled_vendors, vendors_with
from trimtab.model.custom import PodTemplate
from trimtab.model.dra import Matcher
from trimtab.model.group import Listing
from trimtab.model.memory import Booking, Memory
from trimtab.model.objects import Change, Object
from trimtab.model.pod import Pod, Shape
from trimtab.model.policy import Policy
from trimtab.plan.down.consolidation import on_like
from trimtab.plan.headroom.buffers import Buffers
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


def namesakes(situation: Situation) -> dict[str, str]:
    """Memory knows a shape by a digest, which changes with the model and with names. This gives a pod for each."""
    memory = situation.memory
    bookings = (*memory.bookings, *(each for launch in memory.launches.values() for each in launch.bookings))
    wanted = {digest for each in bookings for digest in each.seats} | {digest for _, digest in memory.misfits}
    digests = _digests(situation) if wanted and situation.objects else {}
    return {digest: key for key, digest in sorted(digests.items(), reverse=True) if digest in wanted}


def redigested(situation: Situation, pods: Mapping[str, str]) -> Situation:
    """The reverse of `namesakes`: each digest becomes the one that its pod has now."""
    digests, memory = _digests(situation) if pods else {}, situation.memory
    now = {digest: digests.get(key, digest) for digest, key in pods.items()}

    def reseated(bookings: Iterable[Booking]) -> tuple[Booking, ...]:
        return tuple(replace(each, seats={now.get(d, d): n for d, n in each.seats.items()}) for each in bookings)

    memory = replace(
        memory,
        bookings=reseated(memory.bookings),
        launches={name: replace(each, bookings=reseated(each.bookings)) for name, each in memory.launches.items()},
        misfits={(group, now.get(digest, digest)): each for (group, digest), each in memory.misfits.items()},
    )
    return replace(situation, memory=memory)


def _digests(situation: Situation) -> dict[str, str]:
    """Of whatever room may have been bought for, by the key of a pod, a template or a buffer."""
    store, replacement = situation.store(lambda *_: False), situation.memory.replacement  # No shape rests on a match.
    snapshot = store.snapshot()
    pods = {key: each.pod for key, each in store.all(PodTemplate).items()} | store.all(Pod)
    for host in filter(None, map(store.host, replacement.nodes if replacement else ())):
        pods |= {key: on_like(host.node, pod) for key, pod in host.pods.items()}
    digest, spare = cache(Shape.digest), Buffers(snapshot, situation.policy, situation.at).batches
    return {key: digest(snapshot.shape_of(pod)) for key, pod in pods.items()} | {k: b.digest for k, b in spare.items()}
