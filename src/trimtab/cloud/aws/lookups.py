"""The slow-changing facts behind the groups: launch settings, images, instance types, EKS, reservations."""

import json
from collections.abc import Iterable
from typing import Any

from trimtab.cloud.aws.asg import Json, Source
from trimtab.cloud.aws.cache import Cache
from trimtab.cloud.aws.catalog import Catalog
from trimtab.cloud.aws.instance_types import InstanceType, decode_instance_type
from trimtab.cloud.aws.launch import (
    Image,
    Launch,
    Managed,
    decode_configuration,
    decode_image,
    decode_managed,
    decode_template,
)
from trimtab.cloud.aws.session import Session
from trimtab.model.errors import NotFound, Refused, TryLater, Unreachable

_HOUR = 3600


class Lookups:
    def __init__(self, session: Session, catalog: Catalog, *, static: bool) -> None:
        """With `static`, EC2 is never asked about an instance type."""
        self._session, self._catalog, self._static = session, catalog, static
        clock = session.clock
        # A numbered version, a launch configuration and an image never change, but can be deleted.
        self.launches = Cache(clock, self._launch, lambda source, _: 120 if source.moves else _HOUR)
        self.aliases = Cache(clock, self._resolve_image, lambda *_: 600)
        self.images = Cache(clock, self._image, lambda *_: 24 * _HOUR)
        self.managed = Cache(clock, self._managed, lambda _, found: 360 if found.status == "ACTIVE" else 30)
        self.warm_pools = Cache(clock, self._warm_pool, lambda *_: 0)
        self.reservations = Cache(clock, self._reservations, lambda *_: 60)
        self._types = Cache(clock, self._describe_or_recall, lambda *_: 24 * _HOUR)
        self._matches = Cache(clock, self._match, lambda *_: _HOUR)

    def instance_type(self, name: str) -> InstanceType:
        if not self._static:
            return self._types.get(name)
        if name not in self._catalog:
            raise NotFound(f"the catalog has no type {name!r}; drop --aws-use-static-instance-list, or use --catalog")
        return self._catalog[name]

    def matching(self, requirements: Json, arch: str) -> list[str]:
        names = self._matches.get((json.dumps(requirements, sort_keys=True), arch))
        self.prime_types(names)
        return names

    def prime_launches(self, sources: Iterable[Source]) -> None:
        # The batch is every template of the account, which pays only for many groups.
        moving = (source for source in sources if source.moves and source.by_id)
        self.launches.prime(moving, self._moving_templates, least=20, most=1_000_000)

    def prime_images(self, ids: Iterable[str]) -> None:
        self.images.prime((each for each in ids if each.startswith("ami-")), self._describe_images, least=2, most=100)

    def prime_types(self, names: Iterable[str]) -> None:
        self._types.prime(() if self._static else filter(None, names), self._describe_types, least=2, most=100)

    def _launch(self, source: Source) -> Launch:
        if source.version:
            return decode_template(self._version(source))
        found = self._session.read(
            "autoscaling",
            "describe_launch_configurations",
            "LaunchConfigurations",
            LaunchConfigurationNames=[source.name],
        )
        if not found:
            raise NotFound(f"AWS has no launch configuration {source.name}; point the group at one that exists")
        return decode_configuration(found[0])

    def _version(self, source: Source, **options: bool) -> Json:
        which: Json = {"LaunchTemplateId" if source.by_id else "LaunchTemplateName": source.name, **options}
        found = self._versions(source.version, **which)
        if not found:
            raise NotFound(f"launch template {source.name} has no version {source.version}; point the group at another")
        return found[0]

    def _versions(self, version: str, **which: Any) -> list[Json]:
        return self._session.read(
            "ec2", "describe_launch_template_versions", "LaunchTemplateVersions", Versions=[version], **which
        )

    def _moving_templates(self, sources: list[Source]) -> dict[Source, Launch]:
        wanted = set(sources)
        return {
            source: decode_template(each)
            for version in sorted({source.version for source in sources})
            for each in self._versions(version, retries=False, MaxResults=200)
            if (source := Source(each["LaunchTemplateId"], version, by_id=True)) in wanted
        }

    def _resolve_image(self, source: Source) -> str:
        return decode_template(self._version(source, ResolveAlias=True)).image

    def _image(self, name: str) -> Image:
        """One that is deregistered, or no longer shared, says nothing."""
        return self._describe_images([name]).get(name, Image(name))

    def _describe_images(self, ids: list[str]) -> dict[str, Image]:
        found = self._session.read("ec2", "describe_images", "Images", ImageIds=ids)
        return {image.id: image for image in map(decode_image, found)}

    def _describe_or_recall(self, name: str) -> InstanceType:
        """The catalog's answer is cached too, or every listing would sit out EC2's timeouts for each group."""
        try:
            return self._describe_types([name])[name]
        except (Refused, TryLater, Unreachable, KeyError) as error:
            if name in self._catalog:
                return self._catalog[name]
            if isinstance(error, NotFound | KeyError):
                raise NotFound(f"EC2 knows no instance type {name!r}; correct the launch template") from error
            raise

    def _describe_types(self, names: list[str]) -> dict[str, InstanceType]:
        found = self._session.read("ec2", "describe_instance_types", "InstanceTypes", InstanceTypes=names)
        return {kind.name: kind for kind in map(decode_instance_type, found)}

    def _match(self, key: tuple[str, str]) -> list[str]:
        requirements, arch = key
        found = self._session.read(
            "ec2",
            "get_instance_types_from_instance_requirements",
            "InstanceTypes",
            InstanceRequirements=json.loads(requirements),
            ArchitectureTypes=[arch] if arch else ["x86_64", "arm64"],
            VirtualizationTypes=["hvm"],
        )
        return sorted(each["InstanceType"] for each in found)

    def _managed(self, key: tuple[str, str, Source]) -> Managed:
        """The key holds the launch template's version, which an update changes, so that one is seen at once."""
        reply = self._session.call("eks", "describe_nodegroup", clusterName=key[0], nodegroupName=key[1])
        return decode_managed(reply["nodegroup"])

    def _warm_pool(self, group: str) -> list[Json]:
        return self._session.read("autoscaling", "describe_warm_pool", "Instances", AutoScalingGroupName=group)

    def _reservations(self, state: str) -> list[Json]:
        """Not retried: most accounts have none, and the next listing will do."""
        filters = [{"Name": "state", "Values": [state]}]
        return self._session.read(
            "ec2", "describe_capacity_reservations", "CapacityReservations", retries=False, Filters=filters
        )
