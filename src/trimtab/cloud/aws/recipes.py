"""What a group launches, pieced together from as many lookups as AWS allows."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol, TypeVar

from trimtab.cloud.aws import asg as codec
from trimtab.cloud.aws.asg import Json, Source
from trimtab.cloud.aws.denials import degraded
from trimtab.cloud.aws.instance_types import Boot, InstanceType
from trimtab.cloud.aws.launch import Image, Launch, Managed, boot_of
from trimtab.cloud.aws.tags import PREFIX
from trimtab.model.errors import Forbidden, Refused, TryLater, Unreachable
from trimtab.model.group import Oddity
from trimtab.model.node import INSTANCE_TYPE

K = TypeVar("K", contravariant=True)
T = TypeVar("T", covariant=True)


class Lookup(Protocol[K, T]):
    def get(self, key: K) -> T: ...


class Lookups(Protocol):
    """AWS, or its answers in files. One that cannot be had is `Forbidden`."""

    @property
    def launches(self) -> Lookup[Source, Launch]: ...
    @property
    def aliases(self) -> Lookup[Source, str]: ...
    @property
    def images(self) -> Lookup[str, Image]: ...
    @property
    def managed(self) -> Lookup[tuple[str, str, Source], Managed]: ...
    def instance_type(self, name: str) -> InstanceType: ...
    def matching(self, requirements: Json, arch: str) -> list[str]: ...


@dataclass
class Recipe:
    kinds: list[InstanceType] = field(default_factory=list)
    boots: dict[str, Boot] = field(default_factory=dict)
    """By instance type."""
    launches: list[Launch] = field(default_factory=list)
    managed: Managed = field(default_factory=Managed)
    revision: str = ""
    unreadable: str = ""
    """Why this is only what the group used to launch."""
    oddities: list[Oddity] = field(default_factory=list)

    @property
    def origins(self) -> set[str]:
        origins = {launch.origin for launch in self.launches}
        return set() if self.unreadable or "" in origins else origins


class Recipes:
    def __init__(self, lookups: Lookups) -> None:
        self._lookups = lookups
        self._last: dict[str, Recipe] = {}

    def forget_all_but(self, groups: Iterable[str]) -> None:
        self._last = {name: self._last[name] for name in groups if name in self._last}

    def of(self, asg: Json) -> Recipe:
        """A group that has nodes, or had a recipe, keeps one: left out, it would read as gone."""
        name = asg["AutoScalingGroupName"]
        try:
            recipe = self._last[name] = self._read(asg)
        except (Refused, TryLater, Unreachable) as error:
            if name in self._last:
                recipe = self._last[name]
            elif isinstance(error, Refused) and (running := _running_types(asg)):
                recipe = Recipe([self._lookups.instance_type(each) for each in running])
            else:
                raise
            oddity = Oddity(f"group {name}", f"it is not grown, because {error}")
            return replace(recipe, unreadable=str(error), oddities=[oddity])
        return recipe

    def _read(self, asg: Json) -> Recipe:
        recipe, tags, images = Recipe(), codec.tags_of(asg), []
        recipe.managed = self._managed(asg, tags, recipe)
        for override in codec.overrides_of(asg):
            source = codec.source_of(asg, override)
            try:
                launch = self._lookups.launches.get(source)
                names = None
            except Forbidden as error:
                launch = Launch(f"{source.name}:{source.version}" if source.by_id and source.version.isdigit() else "")
                loss = "disks, markets and EFA are not read, and a group's type is that of its instances"
                names = [override["InstanceType"]] if "InstanceType" in override else self._guess(asg, error)
                recipe.oddities.append(degraded(asg["AutoScalingGroupName"], error, loss))
            image = self._image(asg, source, override.get("ImageId") or launch.image, recipe)
            names = names or self._types(asg, override, launch, image, recipe)
            recipe.kinds += map(self._lookups.instance_type, names)
            recipe.boots |= dict.fromkeys(names, boot_of(launch, image, recipe.managed))
            recipe.launches.append(launch)
            images.append(image.id)
        if recipe.origins:
            managed = recipe.managed
            parts = sorted(recipe.origins), sorted(set(images)), managed.tags, repr(managed.taints)
            recipe.revision = hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]
        return recipe

    def _managed(self, asg: Json, tags: Mapping[str, str], recipe: Recipe) -> Managed:
        if not (tags.get("eks:cluster-name") and tags.get("eks:nodegroup-name")):
            return Managed()
        try:
            key = tags["eks:cluster-name"], tags["eks:nodegroup-name"], codec.source_of(asg, {})
            return self._lookups.managed.get(key)
        except (Refused, Unreachable) as error:
            loss = "a managed group's labels and taints are known only from its nodes and tags"
            recipe.oddities.append(degraded(asg["AutoScalingGroupName"], error, loss))
            return Managed()

    def _image(self, asg: Json, source: Source, name: str, recipe: Recipe) -> Image:
        try:
            if name.startswith("resolve:"):
                name = self._lookups.aliases.get(source)
            return self._lookups.images.get(name) if name.startswith("ami-") else Image(name)
        except (Forbidden, Unreachable) as error:
            loss = "an image is taken to be Linux, with a disk of 20 GiB unless the launch template says otherwise"
            recipe.oddities.append(degraded(asg["AutoScalingGroupName"], error, loss))
        except Refused:
            pass  # If the image is gone, the first launch will say so.
        return Image(name)

    def _types(self, asg: Json, override: Json, launch: Launch, image: Image, recipe: Recipe) -> list[str]:
        requirements = override.get("InstanceRequirements") or launch.requirements
        if "InstanceType" in override or not requirements:
            if name := override.get("InstanceType") or launch.instance_type:
                return [name]
            raise Refused("its launch template names no instance type; set one")
        try:
            names = self._lookups.matching(requirements, image.arch)
        except Forbidden as error:
            loss = "a group that chooses types by their attributes is taken to launch those of its instances"
            recipe.oddities.append(degraded(asg["AutoScalingGroupName"], error, loss))
            return self._guess(asg, error)
        if not names:
            raise Refused("no instance type meets its requirements; loosen them")
        return names

    def _guess(self, asg: Json, denial: Forbidden) -> list[str]:
        """The smallest documented IAM policy has no EC2 action."""
        tagged = codec.tags_of(asg).get(f"{PREFIX}label/{INSTANCE_TYPE}")
        last = self._last.get(asg["AutoScalingGroupName"], Recipe())
        names = _running_types(asg) or ([tagged] if tagged else list(last.boots))
        if not names:
            raise denial
        return names


def _running_types(asg: Json) -> list[str]:
    return sorted({each["InstanceType"] for each in asg.get("Instances", ()) if "InstanceType" in each})
