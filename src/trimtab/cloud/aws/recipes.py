"""What a group launches, pieced together from as many lookups as AWS allows."""

import hashlib
import json
from collections.abc import Iterable
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from trimtab.cloud.aws import asg as codec
from trimtab.cloud.aws.asg import Json, LaunchSource
from trimtab.cloud.aws.denials import degraded
from trimtab.cloud.aws.instance_types import Boot, InstanceType
from trimtab.cloud.aws.launch import Image, LaunchSettings, ManagedGroup, boot_of
from trimtab.cloud.aws.tags import PREFIX
from trimtab.model.errors import Forbidden, Refused, TryLater, Unreachable
from trimtab.model.group import Oddity
from trimtab.model.node import INSTANCE_TYPE


class Answers(Protocol):
    """AWS, or its answers saved in files. One that cannot be had is `Forbidden`."""

    def launch(self, source: LaunchSource) -> LaunchSettings: ...
    def resolved_image(self, source: LaunchSource) -> str: ...
    def image(self, name: str) -> Image: ...
    def managed_group(self, cluster: str, name: str, source: LaunchSource) -> ManagedGroup: ...
    def instance_type(self, name: str) -> InstanceType: ...
    def matching_types(self, requirements: Json, arch: str) -> list[str]: ...


class Recipe(Struct):
    """All that is known of the instances that one group launches."""

    types: list[InstanceType] = []
    boots: dict[str, Boot] = {}
    """By instance type."""
    launches: list[LaunchSettings] = []
    managed: ManagedGroup = ManagedGroup()
    revision: str = ""
    unreadable: str = ""
    """Why this is only what the group used to launch."""
    oddities: list[Oddity] = []

    @property
    def origins(self) -> set[str]:
        """What an instance that is up to date was launched from. Empty unless all of that is known."""
        origins = {launch.origin for launch in self.launches}
        return set() if self.unreadable or "" in origins else origins


class Recipes:
    def __init__(self, answers: Answers) -> None:
        self._answers = answers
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
                recipe = Recipe([self._answers.instance_type(each) for each in running])
            else:
                raise
            oddity = Oddity(f"group {name}", f"it is not grown, because {error}")
            return replace(recipe, unreadable=str(error), oddities=[oddity])
        return recipe

    def _read(self, asg: Json) -> Recipe:
        recipe = Recipe()
        recipe.managed = self._managed(asg, recipe)
        images = []
        for override in codec.overrides_of(asg):
            source = codec.source_of(asg, override)
            try:
                launch = self._answers.launch(source)
                names = None
            except Forbidden as error:
                numbered = source.by_id and source.version.isdigit()
                launch = LaunchSettings(origin=f"{source.name}:{source.version}" if numbered else "")
                loss = "disks, markets and EFA are not read, and a group's type is that of its instances"
                names = [override["InstanceType"]] if "InstanceType" in override else self._guess_types(asg, error)
                recipe.oddities.append(degraded(asg["AutoScalingGroupName"], error, loss))
            image = self._image(asg, source, override.get("ImageId") or launch.image, recipe)
            names = names or self._types(asg, override, launch, image, recipe)
            recipe.types += map(self._answers.instance_type, names)
            recipe.boots |= dict.fromkeys(names, boot_of(launch, image, recipe.managed))
            recipe.launches.append(launch)
            images.append(image.id)
        if recipe.origins:
            managed = recipe.managed
            parts = sorted(recipe.origins), sorted(set(images)), managed.tags, repr(managed.taints)
            recipe.revision = hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]
        return recipe

    def _managed(self, asg: Json, recipe: Recipe) -> ManagedGroup:
        tags = codec.tags_of(asg)
        cluster, name = tags.get(codec.EKS_CLUSTER), tags.get(codec.EKS_GROUP)
        if not (cluster and name):
            return ManagedGroup()
        try:
            return self._answers.managed_group(cluster, name, codec.source_of(asg, {}))
        except (Refused, Unreachable) as error:
            loss = "a managed group's labels and taints are known only from its nodes and tags"
            recipe.oddities.append(degraded(asg["AutoScalingGroupName"], error, loss))
            return ManagedGroup()

    def _image(self, asg: Json, source: LaunchSource, name: str, recipe: Recipe) -> Image:
        try:
            if name.startswith("resolve:"):
                name = self._answers.resolved_image(source)
            return self._answers.image(name) if name.startswith("ami-") else Image(name)
        except (Forbidden, Unreachable) as error:
            loss = "an image is taken to be Linux, with a disk of 20 GiB unless the launch template says otherwise"
            recipe.oddities.append(degraded(asg["AutoScalingGroupName"], error, loss))
        except Refused:
            pass  # If the image is gone, the first launch will say so.
        return Image(name)

    def _types(self, asg: Json, override: Json, launch: LaunchSettings, image: Image, recipe: Recipe) -> list[str]:
        requirements = override.get("InstanceRequirements") or launch.requirements
        if "InstanceType" in override or not requirements:
            if name := override.get("InstanceType") or launch.instance_type:
                return [name]
            raise Refused("its launch template names no instance type; set one")
        try:
            names = self._answers.matching_types(requirements, image.arch)
        except Forbidden as error:
            loss = "a group that chooses types by their attributes is taken to launch those of its instances"
            recipe.oddities.append(degraded(asg["AutoScalingGroupName"], error, loss))
            return self._guess_types(asg, error)
        if not names:
            raise Refused("no instance type meets its requirements; loosen them")
        return names

    def _guess_types(self, asg: Json, denial: Forbidden) -> list[str]:
        """The group's types without asking EC2, for which the smallest documented IAM policy has no action."""
        tagged = codec.tags_of(asg).get(f"{PREFIX}label/{INSTANCE_TYPE}")
        last = self._last.get(asg["AutoScalingGroupName"], Recipe())
        if running := _running_types(asg):
            return running
        if tagged:
            return [tagged]
        if not last.boots:
            raise denial
        return list(last.boots)


def _running_types(asg: Json) -> list[str]:
    return sorted({each["InstanceType"] for each in asg.get("Instances", ()) if "InstanceType" in each})
