"""Which devices would kube-scheduler give a pod's claims on one node?"""

from collections.abc import Mapping, Sequence
from collections.abc import Set as AbstractSet

from trimtab.fit.device_options import Offer
from trimtab.fit.device_pools import gather
from trimtab.fit.device_search import Search
from trimtab.model.dra import ClaimSpec, DeviceClass, DeviceId, DeviceSlice, Matcher, Unevaluable


def allocate(
    claims: Sequence[ClaimSpec],
    classes: Mapping[str, DeviceClass],
    slices: Sequence[DeviceSlice],
    in_use: AbstractSet[DeviceId],
    matches: Matcher,
) -> tuple[tuple[DeviceId, ...], ...] | None:
    """The devices that each claim would keep from others, or None if the claims do not all fit.

    `slices` are those that the node sees. Whatever is an error to the scheduler, and whatever trimtab cannot
    judge, raises `Unevaluable`.
    """
    pools = gather(tuple(slices))
    members = [member for pool in pools if not pool.flaw for member in pool.members]
    needs = Offer(pools, members, classes, in_use, matches).needs(claims)
    left = {counter: amount for pool in pools for counter, amount in pool.counters_left(in_use).items()}
    search = Search(needs, members, left)
    try:
        found = search.meet()
    except RecursionError:
        raise Unevaluable("its claims ask for too many devices to search for") from None
    if found:
        held = [(claim, members[device].id) for claim, option, device in search.picks if not option.ask.admin]
        return tuple(tuple(device for claim, device in held if claim == number) for number in range(len(claims)))
    if doubt := next((option.doubt for need in needs for option in need.options if option.doubt), ""):
        raise Unevaluable(doubt)
    return None
