"""The groups of every format, as one listing."""

from collections.abc import Iterator

from trimtab.cloud.aws.asg import EKS_GROUP
from trimtab.cloud.aws.groups import EKSCTL_NAME
from trimtab.files.documents import ByKind
from trimtab.files.groups.answers import GROUPS
from trimtab.files.groups.context import Context, FoundGroup
from trimtab.files.groups.node_group import find_node_group
from trimtab.model.errors import Refused
from trimtab.model.group import Listing, NodeGroup, Oddity
from trimtab.model.wording import first_few

PROMISED_NODES = "Nodes that a group's size promises, and the input lacks, count as on their way."


def gather_groups(documents: ByKind, context: Context) -> Listing | None:
    """None if the documents define no group at all. A group that cannot be described is skipped, as a live one is."""
    if not documents.keys() & {"NodeGroup.trimtab", "ClusterConfig.eksctl.io", GROUPS}:
        return None
    groups: list[NodeGroup] = []
    oddities: list[Oddity] = []
    unmatched: list[str] = []
    seen: dict[str, FoundGroup] = {}
    owners: dict[str, str] = {}
    for found in _found(documents, context):
        name, wrong = found.name, found.document.wrong
        first = seen.setdefault(name, found)
        if first is not found:
            raise wrong(f"{first.document.file} has another group named {name}; rename or remove one")
        if context.discovery and not context.discovery.matches(name, found.tags):
            unmatched.append(name)
            continue
        try:
            with found.document.blamed():
                group, odd = found.describe()
        except Refused as error:
            oddities.append(Oddity(f"group {name}", f"skipped, because {error}"))
            continue
        for each in group.instances:
            if owners.setdefault(each.id, name) != name:
                raise wrong(f"node {each.id!r} is also in group {owners[each.id]}; list it once")
        groups.append(group)
        oddities += odd
    given = {node.provider_id for node in context.nodes.values()}
    if any(group.size > sum(each.provider_id in given for each in group.instances) for group in groups):
        context.assume(PROMISED_NODES)
    if unmatched:
        context.assume(f"Skipped the groups that no discovery flag matches: {first_few(unmatched)}.")
    return Listing(tuple(groups), tuple(dict.fromkeys(oddities)))


def _found(documents: ByKind, context: Context) -> Iterator[FoundGroup]:
    for document in documents.get("NodeGroup.trimtab", ()):
        yield find_node_group(document, context)
    if documents.keys() & {"ClusterConfig.eksctl.io", GROUPS}:
        yield from _found_in_aws(documents, context)


def _found_in_aws(documents: ByKind, context: Context) -> Iterator[FoundGroup]:
    # Most plans have no use for these, and start sooner without them.
    from trimtab.files.groups.eksctl import find_eksctl_groups
    from trimtab.files.groups.saved import SavedAnswers, find_asg

    saved = SavedAnswers(documents, context)
    described = [find_asg(document, saved, context) for document in documents.get(GROUPS, ())]
    yield from described
    # A group that exists says more than the ClusterConfig that it was made from.
    made = {each.tags.get(key) for each in described for key in (EKS_GROUP, EKSCTL_NAME)}
    for document in documents.get("ClusterConfig.eksctl.io", ()):
        yield from (each for each in find_eksctl_groups(document, saved, context) if each.name not in made)
