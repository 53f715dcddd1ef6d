"""Required pod anti-affinity, which binds both ways: the pod's own terms, and those of the pods already there."""

import numpy as np

from trimtab.fit.board import NO_DOMAIN, PLENTY, UNCERTAIN
from trimtab.fit.domains import Count, no_topology
from trimtab.fit.rule import Gate, Rule, Screen
from trimtab.model.node import HOSTNAME
from trimtab.model.pod import Shape
from trimtab.model.reasons import Reason, Why
from trimtab.model.topology import Mark, Term
from trimtab.state.table import Ints


class _OnePerDomain:
    """For a shape that repels itself, on top of the `room` that keeps it out of occupied domains."""

    def __init__(self, key: str, domains: Ints) -> None:
        self.key, self.domains, self.lacking = key, domains, 0
        self._taken: set[int] = set()

    def allowance(self, domain: int) -> int:
        return PLENTY if domain < 0 else int(domain not in self._taken)

    def allowances(self, rows: Ints) -> Ints:
        return np.where(self.domains[rows] < 0, PLENTY, 1)

    def has(self, domain: int) -> bool:
        return True

    def admit(self, domain: int, count: int) -> None:
        self._taken.add(domain)


class AntiAffinity(Rule):
    name = "pod-anti-affinity"
    _why = Why.REPELS

    def _terms(self, shape: Shape) -> tuple[Term, ...]:
        return shape.constraints.repels

    def _mark(self, term: Term) -> Mark:
        return term.pods

    def _count(self, term: Term) -> Count:
        return Count(self.board, self._mark(term), term.key)

    def applies(self, shape: Shape) -> bool:
        return bool(self._terms(shape))

    def room(self, shape: Shape, rows: Ints, most: Ints) -> Ints:
        for term in self._terms(shape):
            most = np.minimum(most, self._room(shape, term, rows))
        return most

    def _room(self, shape: Shape, term: Term, rows: Ints) -> Ints:
        count = self._count(term)
        domains = count.domains[rows]
        room = np.where((domains != NO_DOMAIN) & _repels_itself(shape, term), 1, PLENTY)
        barred = (count.around(rows) > 0) | ((domains == UNCERTAIN) & count.by_domain.any())
        return np.where(barred, 0, room)

    def screens(self, shape: Shape) -> list[Screen] | None:
        return None if self.board.shares_hostnames else [self._screen(term) for term in self._terms(shape)]

    def _screen(self, term: Term) -> Screen:
        if term.key != HOSTNAME:
            return self._count(term).is_clear
        board, mark = self.board, self._mark(term)
        return lambda row: not board.bears(mark, row) or board.domains(HOSTNAME)[row] == NO_DOMAIN

    def refusal(self, shape: Shape, row: int) -> Reason:
        term = next(term for term in self._terms(shape) if not self._room(shape, term, np.array([row]))[0])
        if self.board.domains(term.key)[row] == UNCERTAIN:
            return no_topology(self.board, term.key, row)
        return self._why(term.key)

    def gates(self, shape: Shape) -> list[Gate]:
        keys = dict.fromkeys(term.key for term in self._terms(shape) if _repels_itself(shape, term))
        return [
            _OnePerDomain(key, self.board.domains(key))
            for key in keys
            if key != HOSTNAME or self.board.shares_hostnames
        ]


class ExistingAntiAffinity(AntiAffinity):
    name = "existing-anti-affinity"
    _why = Why.REPELLED

    def _terms(self, shape: Shape) -> tuple[Term, ...]:
        return shape.repelled_by

    def _mark(self, term: Term) -> Mark:
        return term

    def gates(self, shape: Shape) -> list[Gate]:
        return []  # What a shape does to itself is in its own terms too.

    def minds_nominations(self, shape: Shape) -> bool:
        # The scheduler skips the whole plugin if it has nothing to check, and decides that before nominations.
        own = shape.constraints
        return bool(own.attracted or own.repels) or any(self._count(t).by_domain.any() for t in shape.repelled_by)


def _repels_itself(shape: Shape, term: Term) -> bool:
    return term.pods in shape.matched and term in shape.constraints.repels
