"""Which disruption budgets cover a pod, without trying it against every budget of its namespace."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter

from trimtab.model.frozen import Labels
from trimtab.model.objects import Budget
from trimtab.model.pod import Pod
from trimtab.model.selector import Anchor, anchors

_KEY = attrgetter("key")


class Coverage:
    def __init__(self, budgets: Sequence[Budget]) -> None:
        self._budgets = budgets
        self._found: dict[tuple[str, Labels], list[Budget]] = {}

    def of(self, pod: Pod) -> Sequence[Budget]:
        namespace, labels = pod.namespace, pod.labels
        if not (index := self._by_namespace.get(namespace)):
            return ()
        if (found := self._found.get((namespace, labels))) is None:
            found = self._found[namespace, labels] = []
            for anchor in (None, *labels.items()):
                if anchor in index:
                    found += [budget for budget in index[anchor] if budget.covers(pod)]
            found.sort(key=_KEY)
        return found

    @cached_property
    def _by_namespace(self) -> dict[str, dict[Anchor, list[Budget]]]:
        index: dict[str, dict[Anchor, list[Budget]]] = defaultdict(dict)
        for budget in self._budgets:
            for anchor in anchors(budget.selector):
                index[budget.key.partition("/")[0]].setdefault(anchor, []).append(budget)
        return index
