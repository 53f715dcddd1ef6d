"""When to list the groups, to decide, and to write the status. Each `take_` uses up the turn that it grants."""

import math

from trimtab.control.resizes import READ_LAG
from trimtab.model.policy import Policy

_BURST_GAP = 0.5
_BURST_LIMIT = 2
"""Pods that arrive together pack better together, so wait for a gap, but no longer than the limit."""


class Pacing:
    def __init__(self, policy: Policy) -> None:
        self._scan = policy.scan_interval
        self.listed_at = self._saved_at = self._not_before = -math.inf
        self._list_at = self._decide_at = math.inf
        self._burst_began: float | None = None

    @property
    def times(self) -> tuple[float, ...]:
        return self._list_at, self._decide_at, self._not_before

    def wake_at(self, now: float, rest_until: float) -> float:
        """As if no scan were due before `rest_until`."""
        scan = rest_until
        if scan < math.inf:
            scan = self._list_at + max(math.ceil((rest_until - self._list_at) / self._scan), 0) * self._scan
        return min(at for at in (scan, self._decide_at, self._not_before) if at > now)

    def skip_scans(self, now: float) -> int:
        """Count those that were due before now as made. Returns how many they are."""
        if scans := max(math.ceil((now - self._list_at) / self._scan), 0):
            self._list_at += scans * self._scan
            self.listed_at = self._list_at - self._scan
        return scans

    def list_by(self, at: float) -> None:
        self._list_at = min(self._list_at, at)

    def decide_by(self, at: float) -> None:
        self._decide_at = min(self._decide_at, at)

    def await_burst(self, now: float) -> None:
        if self._burst_began is None:
            self._burst_began = now
        self._not_before = min(max(now + _BURST_GAP, self._not_before), self._burst_began + _BURST_LIMIT)
        self.decide_by(self._not_before)

    def is_listing_stale(self, now: float) -> bool:
        return now > self.listed_at + max(3 * self._scan, READ_LAG)

    def take_listing(self, now: float) -> bool:
        if due := now >= self._list_at:
            self._list_at = now + self._scan
        return due

    def take_decision(self, now: float, *, urgent: bool) -> bool:
        if due := (urgent or now >= self._decide_at) and now >= self._not_before:
            self._decide_at, self._burst_began = math.inf, None
        return due

    def take_save(self, now: float) -> bool:
        if due := now >= self._saved_at + max(self._scan / 2, 0.5):
            self._saved_at = now
        return due
