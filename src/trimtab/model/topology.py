"""Constraints that tie a pod to other pods: affinity, anti-affinity, spread and host ports."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from trimtab.model.selector import Selector, selects


class Scope(Struct, frozen=True):
    """Namespaces: those named, and those whose labels match."""

    names: tuple[str, ...] = ()
    labels: Selector | None = None


class PodSelector(Struct, frozen=True, cache_hash=True):
    labels: Selector
    scopes: tuple[Scope, ...]
    """A pod must be in all of them."""
    among: Literal["all", "live", "nominated"] = "all"
    """Live pods are those not being deleted."""
    incoming: bool = False
    """It is applied for the pod being scheduled, and not for one that is there."""

    def covers(self, namespace: str, labels: Mapping[str, str] | None, minor: int) -> bool:
        """Where the namespace's labels cannot be read, any selector may match them."""
        # For an incoming pod, kube-scheduler 1.34 also tries the namespace selector on no labels at all, so that
        # one made only of NotIn and DoesNotExist takes in every namespace.
        loose = self.incoming and minor == 34

        def matches(selector: Selector) -> bool:
            return labels is None or selects(selector, labels) or (loose and selects(selector, {}))

        return all(
            namespace in each.names or (each.labels is not None and matches(each.labels)) for each in self.scopes
        )

    @property
    def reads_namespaces(self) -> bool:
        return any(scope.labels for scope in self.scopes)


class Term(Struct, frozen=True, cache_hash=True):
    """Some pods, and the node label whose values are the domains that they are counted in."""

    pods: PodSelector
    key: str


class Spread(Struct, frozen=True, cache_hash=True):
    term: Term
    max_skew: int
    selects_self: bool
    min_domains: int = 1
    honours_affinity: bool = True
    honours_taints: bool = False


EVERY_ADDRESS = "0.0.0.0"


class HostPort(Struct, frozen=True, cache_hash=True):
    protocol: str
    port: int
    address: str = EVERY_ADDRESS
    """Empty in the mark that stands for the port being taken on some address."""

    def __str__(self) -> str:
        where = "" if self.address == EVERY_ADDRESS else f" on {self.address}"
        return f"{self.port}/{self.protocol}{where}"


class Uses(Struct, frozen=True, cache_hash=True):
    """Something that only one pod may have: a claim, in the whole cluster, or a disk, on one node."""

    name: str


Mark = PodSelector | Term | HostPort | Uses
"""What a pod leaves on its node for others to mind: a selector that it matches, a term by which it repels,
a port or a volume that it holds."""
