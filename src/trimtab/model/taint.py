"""Taints, tolerations, and the taint keys that mean something to an autoscaler."""

from typing import Literal

from msgspec import Struct

Effect = Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]

REMOVAL_TAINT = "ToBeDeletedByClusterAutoscaler"
CANDIDATE_TAINT = "DeletionCandidateOfClusterAutoscaler"
STEERING_TAINT = "trimtab/steering"
CORDON_TAINT = "node.kubernetes.io/unschedulable"


class Taint(Struct, frozen=True, order=True):
    key: str
    effect: Effect
    value: str = ""

    def __str__(self) -> str:
        return f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"


class Toleration(Struct, frozen=True, order=True):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""

    def tolerates(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect) or self.key not in ("", taint.key):
            return False
        return self.operator == "Exists" or (self.operator in ("", "Equal") and self.value == taint.value)
