"""The claims that controllers would make for a manifest's pods, and what is assumed of those not given."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from trimtab.accelerators.slices import default_classes
from trimtab.accelerators.vendors import bundled_vendors
from trimtab.model.dra import ClaimTemplate, DeviceClaim, DeviceClass
from trimtab.model.objects import Kind
from trimtab.model.pod import ClaimRef, Pod
from trimtab.model.storage import StorageClass, Volume, VolumeClaim

Objects = Mapping[Kind, dict[str, Any]]


def supply_volume_claims(pods: Iterable[Pod], objects: Objects, assume: Callable[[str], None]) -> None:
    claims: dict[str, VolumeClaim] = objects[VolumeClaim]
    classes: dict[str, StorageClass] = objects[StorageClass]
    default = min((name for name, each in classes.items() if each.default), default="")
    for key, ref in [(pod.volume_claim(ref), ref) for pod in pods for ref in pod.volumes]:
        stated = claims.get(key) or ref.template
        claim = replace(stated or VolumeClaim(key), key=key)
        if not claim.uid:
            claim = replace(claim, assumed=True, storage_class=claim.storage_class or (default if stated else ""))
        kind = classes.get(claim.storage_class)
        if claim.volume:
            known = claim.volume in objects[Volume]
        else:  # A new claim of a class that binds at once gets a zone that nobody can tell beforehand.
            known = kind is not None and (kind.waits_for_pod or not claim.assumed)
        if not known:
            assume("Where a claim's volume is not in the input and need not wait for its pod, any node can mount it.")
            claim = replace(claim, assumed=True, storage_class="")
        claims[key] = claim


def supply_device_claims(
    objects: Objects, templates: Mapping[str, ClaimTemplate], assume: Callable[[str], None]
) -> None:
    claims: dict[str, DeviceClaim] = objects[DeviceClaim]

    def made(pod: Pod, ref: ClaimRef) -> ClaimRef:
        template = templates.get(f"{pod.namespace}/{ref.template}")
        if template is None or f"{pod.namespace}/{ref.claim}" in claims:
            return ref
        key = f"{pod.key}-{ref.name}"
        claims[key] = DeviceClaim(key, template.spec, owner_uid=pod.uid)
        return replace(ref, claim=key.partition("/")[2])

    for key, pod in objects[Pod].items():
        if pod.claims:
            objects[Pod][key] = replace(pod, claims=tuple(made(pod, ref) for ref in pod.claims))
    wanted = {ask.device_class for each in claims.values() for request in each.spec.requests for ask in request.asks}
    for kind in default_classes(bundled_vendors()):
        if kind.key in wanted and kind.key not in objects[DeviceClass]:
            objects[DeviceClass][kind.key] = kind
            assume(f"DeviceClass {kind.key} was not given, so it is as its driver installs it.")
