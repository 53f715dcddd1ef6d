"""Auto Scaling groups from the AWS CLI's output, by the live provider's own recipes.

An answer that the files lack costs what a missing permission would, and the message names the command that gives it.
"""

from functools import cached_property, partial
from typing import NoReturn

from trimtab.cloud.aws.asg import Json, LaunchSource, tags_of
from trimtab.cloud.aws.asg_group import describe_asg
from trimtab.cloud.aws.instance_types import InstanceType
from trimtab.cloud.aws.launch import (
    Image,
    LaunchSettings,
    ManagedGroup,
    decode_configuration,
    decode_image,
    decode_managed,
    decode_template,
)
from trimtab.cloud.aws.recipes import Recipes
from trimtab.cloud.soundness import MOST_NODES
from trimtab.files.documents import ByKind, Document
from trimtab.files.groups import answers
from trimtab.files.groups.context import Context, FoundGroup
from trimtab.model.errors import BadInput, Forbidden, Refused
from trimtab.model.group import NodeGroup, Oddity
from trimtab.model.node import INSTANCE_TYPE


class SavedAnswers:
    """The `Answers` that the files hold."""

    def __init__(self, documents: ByKind, context: Context) -> None:
        def entries(kind: str) -> list[Json]:
            return [answers.checked_entry(kind, each) for each in documents.get(kind, ())]

        self._context = context
        self._launches = {
            LaunchSource(each["LaunchConfigurationName"]): decode_configuration(each)
            for each in entries(answers.CONFIGURATIONS)
        }
        for each in sorted(entries(answers.TEMPLATES), key=lambda each: each["VersionNumber"]):
            versions = [str(each["VersionNumber"]), "$Latest"]
            if each.get("DefaultVersion"):
                versions.append("$Default")
            names = (each["LaunchTemplateId"], True), (each.get("LaunchTemplateName", ""), False)
            sources = [LaunchSource(name, version, by_id) for name, by_id in names for version in versions]
            self._launches |= dict.fromkeys(sources, decode_template(each))
        self._images = {image.id: image for image in map(decode_image, entries(answers.IMAGES))}
        self._managed = {(g["clusterName"], g["nodegroupName"]): decode_managed(g) for g in entries(answers.MANAGED)}

    @cached_property
    def running_types(self) -> dict[str, str]:
        """By instance id, as the Nodes tell them."""
        nodes = (node for node in self._context.nodes.values() if INSTANCE_TYPE in node.labels)
        return {node.provider_id.rpartition("/")[2]: node.labels[INSTANCE_TYPE] for node in nodes}

    def instance_type(self, name: str) -> InstanceType:
        return self._context.instance_type(name)

    def matching_types(self, requirements: Json, arch: str) -> list[str]:
        raise Forbidden("only EC2 can say which types meet its InstanceRequirements; plan with --live")

    def launch(self, source: LaunchSource) -> LaunchSettings:
        if source in self._launches:
            return self._launches[source]
        if not source.version:
            raise _absent(f"launch configuration {source.name}", "autoscaling describe-launch-configurations")
        which = f"--launch-template-{'id' if source.by_id else 'name'} {source.name}"
        what = f"version {source.version} of launch template {source.name}"
        raise _absent(what, f"ec2 describe-launch-template-versions {which}")

    def managed_group(self, cluster: str, name: str, source: LaunchSource) -> ManagedGroup:
        if (cluster, name) not in self._managed:
            command = f"eks describe-nodegroup --cluster-name {cluster} --nodegroup-name {name}"
            raise _absent(f"managed node group {name}", command)
        return self._managed[cluster, name]

    def image(self, name: str) -> Image:
        return self._images.get(name) or self._no_image()

    def resolved_image(self, source: LaunchSource) -> str:
        self._no_image()

    def _no_image(self) -> NoReturn:
        self._context.assume(
            "An image that `aws ec2 describe-images` does not describe in the input is Linux, with a disk of 20 GiB "
            "unless the launch template says otherwise."
        )
        raise Refused("it is not in the input")


def _absent(what: str, command: str) -> Forbidden:
    return Forbidden(f"{what} is not in the input; add the output of `aws {command}`")


def find_asg(document: Document, saved: SavedAnswers, context: Context) -> FoundGroup:
    asg = answers.checked_entry(answers.GROUPS, document)
    for instance in asg.get("Instances", ()):
        if kind := saved.running_types.get(instance["InstanceId"]):
            instance.setdefault("InstanceType", kind)
    return FoundGroup(document, asg["AutoScalingGroupName"], tags_of(asg), partial(_describe, asg, saved, context))


def _describe(asg: Json, saved: SavedAnswers, context: Context) -> tuple[NodeGroup, list[Oddity]]:
    if asg.get("Status"):
        raise Refused("it is being deleted")
    recipe = Recipes(saved).of(asg)
    bounds = context.discovery.bounds(asg["AutoScalingGroupName"], asg["MinSize"], asg["MaxSize"])
    group, oddities = describe_asg(asg, recipe, bounds, (), context.prices)
    if max(group.size, group.min_size) > MOST_NODES:
        raise BadInput(f"group {group.name} has more than the limit of {MOST_NODES:,} nodes; lower its size")
    return group, [*recipe.oddities, *oddities]
