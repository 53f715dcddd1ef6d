"""Failures that take more than one notice to tell, so that metrics and events count them alike."""

from collections.abc import Sequence

from trimtab.model.commands import Evict, Resize
from trimtab.model.notices import Failed, Notice, RemovalCancelled
from trimtab.model.plan import GroupView


def abandoned_evictions(notices: Sequence[Notice]) -> list[Evict]:
    """A refusal that will be retried is no failure yet: that is how a budget paces a drain."""
    given_up = {each.removal.node for each in notices if isinstance(each, RemovalCancelled)}
    refused = (each.command for each in notices if isinstance(each, Failed))
    return [command for command in refused if isinstance(command, Evict) and command.node in given_up]


def nodes_not_delivered(view: GroupView, notices: Sequence[Notice]) -> int:
    """For a group that these notices back off."""
    group = view.group
    for each in notices:
        if isinstance(each, Failed) and isinstance(each.command, Resize) and each.command.group == group.name:
            return max(each.command.size - each.command.expected, 0)
    unfilled = group.size - sum(not instance.leaving for instance in group.instances)
    return max(view.long_unregistered + max(unfilled, 0), 1)
