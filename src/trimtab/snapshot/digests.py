"""Carrying memory's digests of shapes across a change of release, or of names.

Memory knows a shape by a digest, which changes with the model's fields and with the names in it. So a snapshot names
one pod for each digest, and its reader works the digest out again from that pod.
"""

from collections.abc import Iterable, Mapping
from functools import cache

from msgspec.structs import replace

from trimtab.model.custom import PodTemplate
from trimtab.model.memory import Booking
from trimtab.model.pod import Pod, Shape
from trimtab.plan.down.consolidation import on_like
from trimtab.plan.headroom.buffers import Buffers
from trimtab.snapshot.situation import Situation


def pods_by_digest(situation: Situation) -> dict[str, str]:
    memory = situation.memory
    bookings = (*memory.bookings, *(each for launch in memory.launches.values() for each in launch.bookings))
    wanted = {digest for each in bookings for digest in each.seats} | {digest for _, digest in memory.misfits}
    digests = _digests(situation) if wanted and situation.objects else {}
    return {digest: key for key, digest in sorted(digests.items(), reverse=True) if digest in wanted}


def with_current_digests(situation: Situation, pods: Mapping[str, str]) -> Situation:
    """Each digest in `pods` becomes the one that its pod has now."""
    memory = situation.memory
    digests = _digests(situation) if pods else {}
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
    store = situation.store(lambda *_: False)  # No shape rests on a match of devices.
    replacement = situation.memory.replacement
    snapshot = store.snapshot()
    pods = {key: each.pod for key, each in store.all(PodTemplate).items()} | store.all(Pod)
    for host in filter(None, map(store.host, replacement.nodes if replacement else ())):
        pods |= {key: on_like(host.node, pod) for key, pod in host.pods.items()}
    digest = cache(Shape.digest)
    spare = Buffers(snapshot, situation.policy, situation.at).batches
    return {key: digest(snapshot.shape_of(pod)) for key, pod in pods.items()} | {k: b.digest for k, b in spare.items()}
