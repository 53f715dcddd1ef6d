"""What a pod's volume claims ask of a node, by the reasoning of the scheduler's volume plugins."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from trimtab.model.dra import Unevaluable
from trimtab.model.pod import Pod
from trimtab.model.selector import NAME_FIELD, NOTHING, Requirement, selects
from trimtab.model.storage import (
    AttachLimits,
    Attachment,
    Disk,
    Storage,
    StorageClass,
    StorageDriver,
    Terms,
    Unbound,
    Volume,
    VolumeClaim,
)

_ANYWHERE = Unbound((), ())


@dataclass(frozen=True)
class Volumes:
    claims: Mapping[str, VolumeClaim]
    volumes: Mapping[str, Volume]
    classes: Mapping[str, StorageClass]
    drivers: Mapping[str, StorageDriver]
    limits: Mapping[str, AttachLimits]
    attachments: Mapping[str, Mapping[str, Attachment]]
    """By node."""
    of_disk: Mapping[str, Mapping[str, Volume]]
    """The volumes that name each handle."""
    users: Mapping[str, Mapping[str, Pod]]
    """By claim."""

    def resolve(self, pod: Pod) -> Storage:
        affinity: list[Terms] = []
        zones: list[Terms] = []
        waiting: list[tuple[int, Unbound]] = []
        in_tree, exclusive = [], []
        for ref in pod.volumes:
            key = pod.volume_claim(ref)
            claim = self.claims.get(key)
            if trouble := self._trouble(claim, pod, ephemeral=ref.ephemeral):
                return Storage(trouble=f"its volume claim {key} {trouble}")
            assert claim is not None
            if volume := self.volumes.get(claim.volume):
                if volume.translated is None:
                    affinity.append(volume.terms)
                else:
                    in_tree.append((volume.terms, volume.translated))
                zones += () if ref.ephemeral else volume.zones  # The scheduler overlooks these.
            else:
                zonal = self._is_shared(key, pod) and "ReadWriteMany" not in claim.modes and not claim.volume
                waiting.append((claim.size, replace(self._unbound(claim), shared=key if zonal and claim.modes else "")))
            if "ReadWriteOncePod" in claim.modes and not ref.ephemeral and self._is_shared(key, pod):
                exclusive.append(key)
        return Storage(
            affinity=tuple(terms for terms in affinity if terms),
            zones=tuple(zones),
            in_tree=tuple(in_tree),
            unbound=tuple(each for _, each in sorted(waiting, key=lambda pair: pair[0]) if each != _ANYWHERE),
            exclusive=tuple(exclusive),
            disks=tuple(sorted(self._as_others_see(disk, claim, pod) for disk, claim in self.disks(pod).items())),
        )

    def disks(self, pod: Pod) -> dict[Disk, str]:
        """What the pod attaches, each with the claim that it comes through, if any."""
        found = dict.fromkeys(pod.shape.constraints.disks, "")
        for ref in pod.volumes:
            if (claim := self.claims.get(pod.volume_claim(ref))) and (disk := self._disk(claim)):
                found[disk] = claim.key
        return found

    def attached_to(self, node: str) -> Iterator[Disk]:
        """A disk stays attached for a while after its pod has gone."""
        for each in self.attachments.get(node, {}).values():
            volume = self.volumes.get(each.volume)
            if volume and volume.disk and volume.translated is None:
                yield Disk(each.driver, volume.disk.handle)

    @cached_property
    def _by_claim(self) -> Mapping[str, list[Volume]]:
        """Unclaimed volumes are under the empty key."""
        volumes = defaultdict(list)
        for volume in sorted(self.volumes.values(), key=lambda volume: (volume.size, volume.key)):
            if not volume.deleted and (volume.claim or volume.available):
                volumes[volume.claim].append(volume)
        return dict(volumes)

    def _as_others_see(self, disk: Disk, claim: str, pod: Pod) -> Disk:
        """A disk that no other pod may have needs no name, and so replicas keep one shape."""
        shared = not claim or self._is_shared(claim, pod) or len(self.of_disk.get(disk.handle, ())) > 1
        return disk if shared else Disk(disk.driver, "")

    def _is_shared(self, claim: str, pod: Pod) -> bool:
        return any(key != pod.key for key in self.users.get(claim, ()))

    def _disk(self, claim: VolumeClaim) -> Disk | None:
        if volume := self.volumes.get(claim.volume):
            return volume.disk
        kind = self.classes.get(claim.storage_class)
        return Disk(kind.driver, f"claim {claim.key}") if kind and kind.driver else None

    def _trouble(self, claim: VolumeClaim | None, pod: Pod, *, ephemeral: bool) -> str:
        if claim is None:
            return "does not exist"
        if claim.trouble or claim.assumed:
            return claim.trouble
        if ephemeral and claim.owner_uid != pod.uid:
            return "was not made for it"
        if claim.bound:
            return "" if claim.volume in self.volumes else f"is bound to {claim.volume}, which does not exist"
        kind = self.classes.get(claim.storage_class)
        return "" if kind and kind.waits_for_pod and not claim.volume else "is not bound yet"

    def _unbound(self, claim: VolumeClaim) -> Unbound:
        kind = self.classes.get(claim.storage_class)
        if kind is None or claim.volume:
            return _ANYWHERE
        driver = self.drivers.get(kind.driver)
        if driver and driver.tracks_capacity and not claim.selected_node:
            raise Unevaluable(f"the storage capacity of {kind.driver}")
        provisioned = kind.topologies if kind.driver else (NOTHING,)
        if claim.selected_node:
            there = Requirement(NAME_FIELD, "In", (claim.selected_node,))
            return Unbound((), tuple((there, *term) for term in provisioned or ((),)))

        def suits(volume: Volume) -> bool:
            wanted = claim.storage_class, claim.block, claim.attributes_class
            return volume.size >= claim.size and (volume.storage_class, volume.block, volume.attributes_class) == wanted

        # A volume set aside for the claim is the only one that it may have.
        reserved = [v for v in self._by_claim.get(claim.key, ()) if v.claim_uid in ("", claim.uid) and suits(v)]
        free = (
            volume
            for volume in self._by_claim.get("", ())
            if suits(volume) and selects(claim.selector, volume.labels) and set(claim.modes) <= set(volume.modes)
        )
        return Unbound(tuple(reserved[:1] or free), provisioned)
