"""Which Events a step gives rise to, with Cluster Autoscaler's reasons and wording."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from trimtab.control.controller import Controller, Step
from trimtab.kube.codec.kinds import AUTOSCALING
from trimtab.kube.events import Event, Subject
from trimtab.model import notices
from trimtab.model.commands import ReleaseNode, Resize
from trimtab.model.duration import format_duration
from trimtab.model.errors import NotFound
from trimtab.model.headroom import Buffer
from trimtab.model.memory import CLOUD_ERROR, TIMEOUT, Backoff, Phase, Removal
from trimtab.model.node import Node
from trimtab.model.notices import Notice
from trimtab.model.plan import GroupView, Plan, Ranking, ScaleUp, buffer_of
from trimtab.model.pod import Pod
from trimtab.model.reasons import Why
from trimtab.model.taint import REMOVAL_TAINT
from trimtab.report.run.failures import abandoned_evictions, nodes_not_delivered
from trimtab.report.run.hints import Hints
from trimtab.report.run.refusals import Refusals
from trimtab.report.words import some

_NO_REFUSAL = (Why.TOO_YOUNG, Why.EXPENDABLE, Why.NEXT_LOOP, Why.CONSUMES)
"""Such pods were not weighed against the groups, so they are not told that none would do."""
_SPARE = "capacity buffer {} fake pods"
_FAILED_TO = {
    Phase.TAINTING: "mark the node as toBeDeleted/unschedulable",
    Phase.TERMINATING: "delete node",
    Phase.TERMINATED: "delete node",
}


class Announcer:
    def __init__(self, controller: Controller, status_key: str, hints: Hints) -> None:
        self._store, self._policy, self._hints = controller.store, controller.policy, hints
        self._status_map = Subject("ConfigMap", status_key, None)
        self._views: Mapping[str, GroupView] = {}
        self._purchases: Mapping[str, ScaleUp] = {}

    def batches(self, step: Step) -> Iterator[Iterable[Event]]:
        """Those about many pods come as batches of their own, and are made only as far as they are read."""
        for notice in step.notices:
            match notice:
                case notices.Planned(plan):
                    self._views = {view.group.name: view for view in plan.groups}
                    self._purchases = {each.group.name: each for each in plan.scale_up}
                    yield self._planned(plan)
                    if not plan.scale_up:
                        yield self._not_triggered(plan)
                case notices.Resized(group, old, new) if new > old:
                    yield self._scaled_up(f"group {group} size set", group, old, new)
                    yield self._triggered(group, old, new)
                case notices.BackedOff(group, backoff) if group in self._views:
                    yield self._backed_off(self._views[group], backoff, step.notices)
                case _:
                    yield self._about(notice)
        for command in step.commands:
            match command:
                case Resize(group, old, new) if new > old:
                    yield self._scaled_up(f"setting group {group} size", group, old, new)
        pods = (Subject("Pod", each.pod, each.uid) for each in abandoned_evictions(step.notices))
        yield (Event(pod, "ScaleDownFailed", "failed to delete pod for ScaleDown", warning=True) for pod in pods)

    def _planned(self, plan: Plan) -> Iterator[Event]:
        if plan.halt:
            yield from self._status("ClusterUnhealthy", f"Cluster is unhealthy: {plan.halt}", warning=True)
        most = self._policy.max_nodes_total
        if most and any(reason.why is Why.CLUSTER_AT_MAX for each in plan.unplaced for _, reason in each.reasons):
            yield from self._status("MaxNodesTotalReached", f"Max total nodes in cluster reached: {most}", warning=True)
        if plan.ranking:
            yield from _priority_warnings(plan.ranking, list(self._views) if plan.scale_up else [])

    def _not_triggered(self, plan: Plan) -> Iterator[Event]:
        for each in plan.unplaced_spare:
            refusals = Refusals(each, _SPARE.format(len(each.pods)))
            yield from self._on_buffer(buffer_of(each.pods[0]), "NotTriggerScaleUp", refusals)
        # The smallest first, so that one huge job does not take every turn.
        for each in sorted(plan.unplaced, key=lambda each: len(each.pods)):
            if any(reason.why not in _NO_REFUSAL for _, reason in each.reasons):
                refusals = Refusals(each, hint=self._hints.by_pod.get(each.pods[0], ""))
                yield from self._on_pods(each.pods, "NotTriggerScaleUp", refusals)

    def _triggered(self, group: str, old: int, new: int) -> Iterator[Event]:
        purchase = self._purchases[group]
        action = f"triggered scale-up: [{{{group} {old}->{new} (max: {purchase.group.max_size})}}]"
        pods = purchase.pods
        for key, count in Counter(map(buffer_of, pods)).items():
            yield from self._on_buffer(key, "TriggeredScaleUp", f"{_SPARE.format(count)} {action}")
        yield from self._on_pods(pods, "TriggeredScaleUp", f"pod {action}")

    def _scaled_up(self, action: str, group: str, old: int, new: int) -> Iterator[Event]:
        most = self._views[group].group.max_size
        return self._status("ScaledUpGroup", f"Scale-up: {action} to {new} instead of {old} (max: {most})")

    def _backed_off(self, view: GroupView, backoff: Backoff, told: Sequence[Notice]) -> Iterator[Event]:
        name = view.group.name
        if backoff.code == TIMEOUT:
            limit = format_duration(self._policy.for_group(view.group).max_node_provision_time)
            message = f"Nodes added to group {name} failed to register within {limit}: {backoff.cause}"
            yield from self._status("ScaleUpTimedOut", message, warning=True)
        elif backoff.code != CLOUD_ERROR:  # A refused call has an event of its own.
            count = nodes_not_delivered(view, told)
            message = f"Failed adding {count} nodes to group {name} due to {backoff.code}; source errors: "
            yield from self._status("ScaleUpFailed", message + backoff.cause, warning=True)

    def _about(self, notice: Notice) -> Iterator[Event]:
        match notice:
            case notices.Failed(Resize(group, old, new), error) if new > old:
                message = f"Scale-up failed for group {group}: {error}"
                yield from self._status("FailedToScaleUpGroup", message, warning=True)
            case notices.Failed(Resize(group), error):
                message = f"Failed to lower the size of group {group}: {error}"
                yield from self._status("FailedToRevertScaleUp", message, warning=True)
            case notices.RemovalStarted(removal):
                yield Event(_node(removal), "ScaleDown", "marked the node as toBeDeleted/unschedulable")
                drain = f"removing node {removal.node} ({removal.grounds}), pods to reschedule: {some(removal.pods, 9)}"
                yield from self._scale_down(removal, f'removing empty node "{removal.node}"', drain)
            case notices.Evicted(pod, uid):
                yield Event(Subject("Pod", pod, uid), "ScaleDown", "deleting pod for node scale down")
            case notices.Removed(removal) if removal.node:
                yield Event(_node(removal), "ScaleDown", "nodes removed by cluster autoscaler")
                drain = f"node {removal.node} removed with drain"
                yield from self._scale_down(removal, f"empty node {removal.node} removed", drain)
            case notices.Removed(removal):
                yield from self._status("DeleteUnregistered", f"Removed unregistered node {removal.instance}")
            case notices.RemovalCancelled(removal, cause) if not removal.node:
                message = f"Failed to remove node {removal.instance}: {cause}"
                yield from self._status("DeleteUnregisteredFailed", message, warning=True)
            case notices.RemovalCancelled(removal, cause, failed=True):
                action = _FAILED_TO.get(removal.phase, "drain the node, aborting ScaleDown")
                yield Event(_node(removal), "ScaleDownFailed", f"failed to {action}: {cause}", warning=True)
            case notices.CleanedUp(name) if node := self._store.all(Node).get(name):
                message = f"marking the node as schedulable: its {REMOVAL_TAINT} taint was left behind"
                yield Event(Subject("Node", name, node.uid), "ClusterAutoscalerCleanup", message)
            case notices.Failed(ReleaseNode(name, uid), error) if not isinstance(error, NotFound):
                message = f"failed to clean {REMOVAL_TAINT} on node {name}: {error}"
                yield Event(Subject("Node", name, uid), "ClusterAutoscalerCleanup", message, warning=True)

    def _scale_down(self, removal: Removal, empty: str, drained: str) -> Iterator[Event]:
        if removal.pods or removal.accepted:
            return self._status("ScaleDown", f"Scale-down: {drained}")
        return self._status("ScaleDownEmpty", f"Scale-down: {empty}")

    def _status(self, reason: str, message: str, *, warning: bool = False) -> Iterator[Event]:
        if self._policy.write_status_configmap:
            yield Event(self._status_map, reason, message, warning)

    def _on_buffer(self, key: str, reason: str, message: object) -> Iterator[Event]:
        if buffer := self._store.all(Buffer).get(key):
            yield Event(Subject("CapacityBuffer", key, buffer.uid, AUTOSCALING), reason, message)

    def _on_pods(self, keys: Iterable[str], reason: str, message: object) -> Iterator[Event]:
        pods = filter(None, map(self._store.all(Pod).get, keys))  # The others are replicas that are only foreseen.
        return (Event(Subject("Pod", pod.key, pod.uid), reason, message) for pod in pods)


def _node(removal: Removal) -> Subject:
    return Subject("Node", removal.node, removal.node_uid)


def _priority_warnings(ranking: Ranking, options: Sequence[str]) -> Iterator[Event]:
    """`options` are the groups that were chosen among, if a choice was made."""
    if (source := ranking.source) is None:
        return
    warnings = {}
    if source.fault:
        warnings["Invalid"] = f"Wrong configuration for priority expander: {source.fault}. Ignoring update."
    if unmatched := [name for name in options if name not in ranking.ranks]:
        warnings["NotMatchedGroup"] = (
            f"Priority expander: node group {some(unmatched)} not found in priority expander configuration."
        )
    if options and not ranking.ranks:
        warnings["NoGroupMatched"] = "Priority expander: no priorities info found for any of the expansion options."
    for reason, message in warnings.items():
        yield Event(Subject("ConfigMap", source.key, source.uid), f"PriorityConfigMap{reason}", message, warning=True)
