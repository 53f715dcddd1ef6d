"""Which disruption budgets cover a pod, without trying it against every budget of its namespace."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from trimtab.model.objects import Budget
from trimtab.model.pod import Pod
from trimtab.model.selector import Anchor, anchors


class Coverage:
    def __init__(self, budgets: Sequence[Budget]) -> None:
        self._budgets = budgets
        self._found: dict[str, list[Budget]] = {}

    def of(self, pod: Pod) -> list[Budget]:
        if (found := self._found.get(pod.key)) is None:
            found = self._found[pod.key] = []
            if index := self._by_namespace.get(pod.namespace):
                for anchor in index.keys() & {None, *pod.labels.items()}:
                    found += [budget for budget in index[anchor] if budget.covers(pod)]
                found.sort(key=lambda budget: budget.key)
        return found

    @cached_property
    def _by_namespace(self) -> dict[str, dict[Anchor, list[Budget]]]:
        index: dict[str, dict[Anchor, list[Budget]]] = defaultdict(dict)
        for budget in self._budgets:
            for anchor in anchors(budget.selector):
                index[budget.key.partition("/")[0]].setdefault(anchor, []).append(budget)
        return index
