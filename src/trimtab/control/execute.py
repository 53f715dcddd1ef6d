"""Carrying out one command. The live runtime calls this on its threads, and the simulator in line."""

from typing import assert_never

from trimtab.model import commands
from trimtab.model.commands import Command, Outcome, Result
from trimtab.model.errors import TrimtabError
from trimtab.model.protocols import Cluster, Provider


def execute(command: Command, cluster: Cluster, provider: Provider) -> Outcome:
    try:
        return Outcome(command, _call(command, cluster, provider))
    except TrimtabError as error:
        return Outcome(command, error=error)


def _call(command: Command, cluster: Cluster, provider: Provider) -> Result:
    match command:
        case commands.ListGroups():
            return provider.list_groups()
        case commands.ReadNode(node):
            return cluster.read_node(node)
        case commands.ReadProviderIds():
            return cluster.read_provider_ids()
        case commands.LoadState():
            return cluster.load_state()
        case commands.Resize(group, expected, size):
            provider.resize(group, expected, size)
        case commands.Terminate(group, instance, force):
            provider.terminate(group, instance, force)
        case commands.MarkNode(node, uid, cordon, at):
            cluster.mark_node(node, uid, cordon, at)
        case commands.ReleaseNode(node, uid):
            cluster.release_node(node, uid)
        case commands.SoftTaints(changes, seconds):
            cluster.soft_taint(changes, seconds)
        case commands.SteerNodes(nodes):
            cluster.steer(nodes)
        case commands.Evict(pod, uid, grace):
            cluster.evict(pod, uid, grace)
        case commands.SaveStatus(plan, memory, at):
            cluster.save_status(plan, memory, at)
        case commands.UpdateStatuses(updates, at):
            cluster.update_statuses(updates, at)
        case _:
            assert_never(command)
    return None
