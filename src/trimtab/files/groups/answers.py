"""The AWS CLI's output, told by its content."""

from typing import Any

from trimtab.cloud.aws.instance_types import InstanceType, decode_instance_type
from trimtab.files.documents import ByKind, Document

GROUPS, TEMPLATES, CONFIGURATIONS = "AutoScalingGroups", "LaunchTemplateVersions", "LaunchConfigurations"
TYPES, IMAGES, MANAGED = "InstanceTypes", "Images", "nodegroup"

_ENTRY_FIELDS = {
    GROUPS: "AutoScalingGroupName",
    TEMPLATES: "LaunchTemplateData",
    CONFIGURATIONS: "LaunchConfigurationName",
    TYPES: "VCpuInfo",
    IMAGES: "ImageId",
    MANAGED: "nodegroupName",
}
"""A field that tells an entry which `--query` has taken out of its list. The first that it has counts."""


def answers_in(document: Document) -> tuple[str, list[Document]] | None:
    """The kind of the entries, and each of them."""
    for kind, field in _ENTRY_FIELDS.items():
        if kind in document.body:
            return kind, list(document.parts(kind))
        if field in document.body:
            return kind, [document]
    return None


def checked_entry(kind: str, document: Document) -> Any:
    """With the types that boto3 would have given its fields."""
    from trimtab.files.groups.answer_shapes import SHAPES  # Slow to build, and most plans have no use for it.

    with document.blamed():
        return document.parse(SHAPES[kind])


def instance_types(documents: ByKind) -> dict[str, InstanceType]:
    kinds = (decode_instance_type(checked_entry(TYPES, each)) for each in documents.get(TYPES, ()))
    return {kind.name: kind for kind in kinds}
