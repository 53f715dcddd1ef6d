"""Dynamic Resource Allocation in one snapshot: who publishes what, what is taken, and what a pod asks for."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from trimtab.model.dra import DeviceClaim, DeviceClass, DeviceId, DeviceSlice, Matcher, Unevaluable
from trimtab.model.pod import Claims, Pod, Role
from trimtab.state.host import Host

_MOST_USERS = 256


@dataclass(frozen=True)
class Devices:
    claims: Mapping[str, DeviceClaim]
    classes: Mapping[str, DeviceClass]
    slices: Mapping[str, DeviceSlice]
    users: Mapping[str, Mapping[str, Pod]]
    """By claim."""
    matches: Matcher

    @cached_property
    def by_node(self) -> Mapping[str, Sequence[DeviceSlice]]:
        """Slices that are not one node's own are under the empty name."""
        slices = defaultdict(list)
        for _, each in sorted(self.slices.items()):
            slices[each.node].append(each)
        return dict(slices)

    @cached_property
    def in_use(self) -> frozenset[DeviceId]:
        return frozenset(device for claim in self.claims.values() for device in claim.devices)

    def unnamed(self, host: Host) -> tuple[DeviceSlice, ...]:
        """A node's slices as another like it would offer them: all free, but for what its daemons hold."""
        if host.node.key not in self.by_node:
            return ()
        daemons = [pod for pod in host.pods.values() if pod.claims and pod.role is not Role.WORKLOAD]
        claims = (self.claims.get(f"{pod.namespace}/{ref.claim}") for pod in daemons for ref in pod.claims)
        held = {device for claim in claims if claim for device in claim.devices}

        def like(each: DeviceSlice) -> DeviceSlice:
            free = tuple(device for device in each.devices if (each.driver, each.pool, device.name) not in held)
            return replace(each, pool=f"(like) {each.pool}", node="", devices=free)

        return tuple(map(like, self.by_node[host.node.key]))

    def resolve(self, pod: Pod, *, moving: bool) -> Claims:
        """When a pod is moved, a claim that only its node's pods use is freed and allocated afresh."""
        allocated, own, shared = [], [], []
        for ref in {ref.claim or ref.name: ref for ref in pod.claims}.values():
            key = f"{pod.namespace}/{ref.claim}"
            claim = self.claims.get(key)
            if claim is None or claim.deleted:
                return Claims(
                    f"its resource claim {ref.claim or ref.name} {'is being deleted' if claim else 'does not exist'}"
                )
            if ref.template and claim.owner_uid != pod.uid:
                return Claims(f"its resource claim {ref.claim} was not made for it")
            others = [each for each in self.users.get(key, {}).values() if each.key != pod.key]
            neighbours = {pod.uid, *(each.uid for each in others if each.node == pod.node)}
            if claim.allocated and not (moving and set(claim.reserved_for) <= neighbours):
                if len(claim.reserved_for) >= _MOST_USERS and pod.uid not in claim.reserved_for:
                    return Claims(f"its resource claim {ref.claim} has as many users as it can")
                allocated.append(claim.terms)
            elif claim.spec.unknown:
                raise Unevaluable(claim.spec.unknown)
            elif others:
                shared.append((key, claim.spec))
            else:
                own.append(claim.spec)
        return Claims("", tuple(terms for terms in allocated if terms), tuple(own), tuple(shared))
