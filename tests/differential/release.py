"""What a Kubernetes release can be asked about, and the feature gates that it needs for that."""

from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Release:
    minor: int

    @classmethod
    def of(cls, version: str) -> Self:
        return cls(int(version.split(".")[1]))

    @property
    def feature_gates(self) -> list[str]:
        wanted = {"MatchLabelKeysInPodAffinity": self.minor < 31, "DRAPartitionableDevices": self.has_devices}
        return [gate for gate, needed in wanted.items() if needed]

    @property
    def has_devices(self) -> bool:
        return self.minor >= 34

    @property
    def has_pod_level_resources(self) -> bool:
        return self.minor >= 34

    @property
    def has_resize(self) -> bool:
        return self.minor >= 33

    @property
    def counts_sidecar_ports(self) -> bool:
        return self.minor >= 34

    @property
    def counts_volume_attachments(self) -> bool:
        return self.minor >= 32

    @property
    def takes_volume_hostnames_for_node_names(self) -> bool:
        """A short cut in VolumeBinding's PreFilter, wrong where the two differ, and since removed."""
        return self.minor < 32

    def has_rule(self, rule: str) -> bool:
        return self.has_devices or "device" not in rule
