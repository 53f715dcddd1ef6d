"""The slow-changing facts behind the groups: launch settings, images, instance types, EKS, reservations."""

import json
from collections.abc import Collection, Iterable
from concurrent.futures import Executor
from contextlib import suppress
from typing import Any

from trimtab.cloud.aws.asg import Json, LaunchSource, overrides_of, source_of
from trimtab.cloud.aws.cache import Cache
from trimtab.cloud.aws.catalog import Catalog
from trimtab.cloud.aws.instance_types import InstanceType, decode_instance_type
from trimtab.cloud.aws.launch import (
    Image,
    LaunchSettings,
    ManagedGroup,
    decode_configuration,
    decode_image,
    decode_managed,
    decode_template,
)
from trimtab.cloud.aws.session import Session
from trimtab.model.errors import NotFound, Refused, TrimtabError, TryLater, Unreachable

_HOUR = 3600


class Lookups:
    def __init__(self, session: Session, catalog: Catalog, *, static: bool) -> None:
        """With `static`, EC2 is never asked about an instance type."""
        self._session, self._catalog, self._static = session, catalog, static
        clock = session.clock
        # A numbered version, a launch configuration and an image never change, but can be deleted.
        self._launches = Cache(clock, self._fetch_launch, lambda source, _: 120 if source.floating else _HOUR)
        self._resolved_images = Cache(clock, self._fetch_resolved_image, lambda *_: 600)
        self._images = Cache(clock, self._fetch_image, lambda *_: 24 * _HOUR)
        self._managed = Cache(clock, self._fetch_managed, lambda _, found: 360 if found.status == "ACTIVE" else 30)
        self._warm_pools = Cache(clock, self._fetch_warm_pool, lambda *_: 0)
        self._reservations = Cache(clock, self._fetch_reservations, lambda *_: 60)
        self._types = Cache(clock, self._fetch_type, lambda *_: 24 * _HOUR)
        self._matches = Cache(clock, self._fetch_matches, lambda *_: _HOUR)

    def launch(self, source: LaunchSource) -> LaunchSettings:
        return self._launches.get(source)

    def resolved_image(self, source: LaunchSource) -> str:
        """The id of the image that a launch template names by an SSM parameter."""
        return self._resolved_images.get(source)

    def image(self, name: str) -> Image:
        return self._images.get(name)

    def managed_group(self, cluster: str, name: str, source: LaunchSource) -> ManagedGroup:
        # An update changes the launch template's version, so with that in the key it is seen at once.
        return self._managed.get((cluster, name, source))

    def warm_pool(self, group: str) -> list[Json]:
        return self._warm_pools.get(group)

    def reservations(self) -> list[Json]:
        return self._reservations.get("active")

    def instance_type(self, name: str) -> InstanceType:
        if not self._static:
            return self._types.get(name)
        if name not in self._catalog:
            raise NotFound(f"the catalog has no type {name!r}; drop --aws-use-static-instance-list, or use --catalog")
        return self._catalog[name]

    def matching_types(self, requirements: Json, arch: str) -> list[str]:
        names = self._matches.get((json.dumps(requirements, sort_keys=True), arch))
        self._prefetch_types(names)
        return names

    def prefetch(self, asgs: Collection[Json], pool: Executor) -> None:
        """Fetch in batches what the groups would otherwise ask for one by one."""

        def launch(source: LaunchSource) -> LaunchSettings:
            with suppress(TrimtabError):  # The group itself will come upon it.
                return self.launch(source)
            return LaunchSettings()

        if len(asgs) < 2:
            return
        overrides = [(source_of(asg, each), each) for asg in asgs for each in overrides_of(asg)]
        sources = list(dict.fromkeys(source for source, _ in overrides))
        # The batch is every template of the account, which pays only for many groups.
        floating = (each for each in sources if each.floating and each.by_id)
        self._launches.prefetch(floating, self._fetch_floating_launches, least=20, most=1_000_000)
        launches = dict(zip(sources, pool.map(launch, sources), strict=True))
        images = (each.image for each in launches.values() if each.image.startswith("ami-"))
        self._images.prefetch(images, self._fetch_images, least=2, most=100)
        self._prefetch_types(each.get("InstanceType") or launches[source].instance_type for source, each in overrides)

    def _prefetch_types(self, names: Iterable[str]) -> None:
        if not self._static:
            self._types.prefetch(filter(None, names), self._fetch_types, least=2, most=100)

    def _fetch_launch(self, source: LaunchSource) -> LaunchSettings:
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

    def _version(self, source: LaunchSource, **options: bool) -> Json:
        which: Json = {"LaunchTemplateId" if source.by_id else "LaunchTemplateName": source.name, **options}
        found = self._versions(source.version, **which)
        if not found:
            raise NotFound(f"launch template {source.name} has no version {source.version}; point the group at another")
        return found[0]

    def _versions(self, version: str, **which: Any) -> list[Json]:
        return self._session.read(
            "ec2", "describe_launch_template_versions", "LaunchTemplateVersions", Versions=[version], **which
        )

    def _fetch_floating_launches(self, sources: list[LaunchSource]) -> dict[LaunchSource, LaunchSettings]:
        wanted = set(sources)
        return {
            source: decode_template(each)
            for version in sorted({source.version for source in sources})
            for each in self._versions(version, retries=False, MaxResults=200)
            if (source := LaunchSource(each["LaunchTemplateId"], version, by_id=True)) in wanted
        }

    def _fetch_resolved_image(self, source: LaunchSource) -> str:
        return decode_template(self._version(source, ResolveAlias=True)).image

    def _fetch_image(self, name: str) -> Image:
        """One that is deregistered, or no longer shared, says nothing."""
        return self._fetch_images([name]).get(name, Image(name))

    def _fetch_images(self, ids: list[str]) -> dict[str, Image]:
        found = self._session.read("ec2", "describe_images", "Images", ImageIds=ids)
        return {image.id: image for image in map(decode_image, found)}

    def _fetch_type(self, name: str) -> InstanceType:
        """The catalog's answer is cached too, or every listing would sit out EC2's timeouts for each group."""
        try:
            return self._fetch_types([name])[name]
        except (Refused, TryLater, Unreachable, KeyError) as error:
            if name in self._catalog:
                return self._catalog[name]
            if isinstance(error, NotFound | KeyError):
                raise NotFound(f"EC2 knows no instance type {name!r}; correct the launch template") from error
            raise

    def _fetch_types(self, names: list[str]) -> dict[str, InstanceType]:
        found = self._session.read("ec2", "describe_instance_types", "InstanceTypes", InstanceTypes=names)
        return {kind.name: kind for kind in map(decode_instance_type, found)}

    def _fetch_matches(self, key: tuple[str, str]) -> list[str]:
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

    def _fetch_managed(self, key: tuple[str, str, LaunchSource]) -> ManagedGroup:
        cluster, name, _ = key
        reply = self._session.call("eks", "describe_nodegroup", clusterName=cluster, nodegroupName=name)
        return decode_managed(reply["nodegroup"])

    def _fetch_warm_pool(self, group: str) -> list[Json]:
        return self._session.read("autoscaling", "describe_warm_pool", "Instances", AutoScalingGroupName=group)

    def _fetch_reservations(self, state: str) -> list[Json]:
        """Not retried: most accounts have none, and the next listing will do."""
        filters = [{"Name": "state", "Values": [state]}]
        return self._session.read(
            "ec2", "describe_capacity_reservations", "CapacityReservations", retries=False, Filters=filters
        )
