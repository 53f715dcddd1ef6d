"""Which pods belong together: the members of each PodGroup, and the consumers of each ProvisioningRequest."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from trimtab.model.gang import POD_GROUPS, PodGroup
from trimtab.model.objects import Kind
from trimtab.model.pod import Membership, Pod


@dataclass(frozen=True, slots=True)
class Gangs:
    members: Mapping[str, Mapping[str, Pod]]
    """By the group's key. Pods that have finished are here too."""
    consumers: Mapping[str, Mapping[str, Pod]]
    """The same, by the request's. Empty unless requests are served."""
    objects: Mapping[type, Mapping[str, Any]]
    unavailable: Mapping[Kind, str]

    def group(self, named: Membership) -> PodGroup:
        """The object, or else what its pod says of it."""
        return self.objects[POD_GROUPS[named.scheduler]].get(named.key) or PodGroup(named.key, named.least)

    def why_unread(self, named: Membership) -> str:
        return self.unavailable.get(POD_GROUPS[named.scheduler], "")

    def of(self, pod: Pod) -> str:
        """The key of the gang that would suffer if the pod were moved, if there is one."""
        if pod.consumes in self.consumers:
            return pod.consumes
        if pod.gang is None:
            return ""
        least = self.group(pod.gang).least
        return pod.gang.key if (len(self.members.get(pod.gang.key, ())) if least is None else least) > 1 else ""
