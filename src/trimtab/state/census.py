"""Which nodes bear which marks, kept up to date pod by pod.

Selectors are indexed by one label that they require, so a pod is tested only against the few that might
match it. A selector that is new is counted at the next snapshot, over its own namespaces alone.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping
from functools import cache, lru_cache
from itertools import groupby
from operator import attrgetter
from typing import TypeVar

from trimtab.model.frozen import Labels
from trimtab.model.pod import Constraints, Pod
from trimtab.model.selector import Anchor, anchors, selects
from trimtab.model.topology import Mark, PodSelector, Term, Uses

H = TypeVar("H", bound=Hashable)
_ANY_NAMESPACE = ""


class _Index:
    def __init__(self, selectors: Collection[PodSelector], namespaces: Mapping[str, Labels] | None, minor: int) -> None:
        self._namespaces, self._minor = namespaces, minor
        self.buckets: dict[str, dict[Anchor, list[PodSelector]]] = {}
        for selector in selectors:
            scope = selector.scopes[0]
            for namespace in set(scope.names) if scope.labels is None else [_ANY_NAMESPACE]:
                for anchor in anchors(selector.labels):
                    self.buckets.setdefault(namespace, {}).setdefault(anchor, []).append(selector)
        self._keys = {test.key for selector in selectors for test in selector.labels}
        self._rank = cache(repr)
        self._match = lru_cache(maxsize=1 << 14)(self._work_out)

    def matching(self, pod: Pod, *, deleted: bool, nominated: bool = False) -> tuple[PodSelector, ...]:
        """In the same order in every process."""
        if not self.buckets:
            return ()
        telling = tuple([item for item in pod.labels.items() if item[0] in self._keys])
        return self._match(pod.namespace, telling, deleted, nominated)

    def _work_out(
        self, namespace: str, telling: tuple[tuple[str, str], ...], deleted: bool, nominated: bool
    ) -> tuple[PodSelector, ...]:
        buckets = [self.buckets.get(name, {}) for name in (namespace, _ANY_NAMESPACE)]
        near = [selector for bucket in buckets for anchor in (None, *telling) for selector in bucket.get(anchor, ())]
        known, labels = self._namespaces, dict(telling)
        about = None if known is None else known.get(namespace) or {"kubernetes.io/metadata.name": namespace}
        counted = {"all": True, "live": not deleted, "nominated": nominated}
        found = [
            s
            for s in near
            if counted[s.among] and selects(s.labels, labels) and s.covers(namespace, about, self._minor)
        ]
        return tuple(sorted(found, key=self._rank) if len(found) > 1 else found)


class Census:
    def __init__(self) -> None:
        self.where: dict[Mark, dict[str, int]] = {}
        """For each mark, how many pods bear it on each node."""
        self._housed: dict[str, dict[str, Pod]] = defaultdict(dict)
        self._constraints: dict[Constraints, int] = {}
        self._stale = False
        self._selectors: set[PodSelector] = set()
        self._namespaces: Mapping[str, Labels] | None = {}
        self._minor = 0
        self._index = _Index((), {}, 0)
        self._repelling: dict[PodSelector, list[Term]] = {}

    def note(self, constraints: Constraints, sign: int) -> None:
        """A pod with these constraints has come (1) or gone (-1), bound or not."""
        if constraints.attracted or constraints.repels or constraints.spread:
            self._stale |= _tally(self._constraints, constraints, sign) == (sign > 0)

    def house(self, pod: Pod, sign: int) -> None:
        """A pod has come to its node, or left it."""
        namespace = pod.namespace
        if sign > 0:
            self._housed[namespace][pod.key] = pod
        else:
            del self._housed[namespace][pod.key]
            if not self._housed[namespace]:
                del self._housed[namespace]
        if marks := self.marks_of(pod):
            self._count(marks, pod.node, sign)

    def marks_of(self, pod: Pod) -> list[Mark]:
        marks: list[Mark] = [*self._index.matching(pod, deleted=pod.deleted is not None), *pod.shape.constraints.marks]
        if pod.volumes:
            marks += [Uses(pod.volume_claim(ref)) for ref in pod.volumes if not ref.ephemeral]
        return marks

    def matched_by(self, pod: Pod, *, nominated: bool = False) -> tuple[PodSelector, ...]:
        """The selectors that the pod, or its replacement, would match."""
        return self._index.matching(pod, deleted=False, nominated=nominated)

    def repelling(self, matched: Iterable[PodSelector]) -> tuple[Term, ...]:
        return tuple(term for selector in matched for term in self._repelling.get(selector, ()))

    def refresh(self, namespaces: Mapping[str, Labels] | None, minor: int) -> None:
        """Count the selectors that are new, and drop those that no pod has any more."""
        relabelled = (namespaces, minor) != (self._namespaces, self._minor)
        if not (self._stale or relabelled):
            return
        wanted = {term.pods for constraints in self._constraints for term in constraints.terms}
        valid = {each for each in wanted & self._selectors if not (relabelled and each.reads_namespaces)}
        for selector in self._selectors - valid:
            self.where.pop(selector, None)
        fresh = _Index(wanted - valid, namespaces, minor)
        for namespace, pods in self._housed.items():
            if namespace in fresh.buckets or _ANY_NAMESPACE in fresh.buckets:
                self._count_matches(fresh, pods.values())
        self._selectors, self._namespaces, self._stale = wanted, namespaces, False
        self._minor, self._index = minor, _Index(wanted, namespaces, minor)
        self._repelling = {}
        for term in sorted({term for each in self._constraints for term in each.wards}, key=lambda term: term.key):
            self._repelling.setdefault(term.pods, []).append(term)

    def _count_matches(self, index: _Index, pods: Iterable[Pod]) -> None:
        """Replicas are mostly next to each other, and are then matched once."""
        for (_, deleted), run in groupby(pods, attrgetter("labels", "deleted")):
            alike = list(run)
            if marks := index.matching(alike[0], deleted=deleted is not None):
                for pod in alike:
                    self._count(marks, pod.node, 1)

    def _count(self, marks: Iterable[Mark], node: str, sign: int) -> None:
        for mark in marks:
            nodes = self.where.setdefault(mark, {})
            if not _tally(nodes, node, sign) and not nodes:
                del self.where[mark]


def _tally(counts: dict[H, int], key: H, change: int) -> int:
    """The new count. None that is zero is kept."""
    if count := counts.get(key, 0) + change:
        counts[key] = count
    else:
        del counts[key]
    return count
