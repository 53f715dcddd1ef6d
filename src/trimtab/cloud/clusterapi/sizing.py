"""The writes that change a group's size, each after a fresh read and conditional on it.

They use only `update`, which is all that Cluster Autoscaler's chart allows on Machines and MachineSets.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from trimtab.cloud.clusterapi.discovery import Discovery, bounds_of, why_left_alone
from trimtab.cloud.clusterapi.members import OUR_MARK, MachineIndex, Member, Roster
from trimtab.cloud.clusterapi.nodes import WorkloadNodes
from trimtab.cloud.clusterapi.server import Server
from trimtab.cloud.clusterapi.wire import DEPLOYMENT, GROUP_KINDS, MACHINE, SET, Machine, Scalable, decode
from trimtab.cloud.writes import nothing_written
from trimtab.kube.client.api import Conflict
from trimtab.model.errors import BadInput, Forbidden, NotFound, Refused, TrimtabError, TryLater

Json = dict[str, Any]
_TRIES = 5
"""Cluster API's controllers write each status several times a second while a group changes."""


class Sizing:
    def __init__(self, server: Server, discovery: Discovery, nodes: WorkloadNodes) -> None:
        self._server, self._discovery, self._nodes = server, discovery, nodes

    def resize(self, name: str, expected: int, size: int) -> None:
        with nothing_written():
            group, _, most = self._read(name)
            if group.spec.replicas != expected:
                raise TryLater(f"group {name} was resized to {group.spec.replicas} meanwhile")
            if size > max(most, expected):
                raise Refused(f"{size} is above the maximum of group {name}, which is now {most}")
            roster = self._roster(group) if size < expected else None
        if roster is None:
            self._scale(group, size)
            return
        unlaunched = sorted((each for each in roster.staying if not each.launched), key=lambda each: not each.failure)
        if size < len(roster.staying) - len(unlaunched):
            raise TryLater(f"group {name} has launched more machines meanwhile")
        self._shrink(roster, size, unlaunched[: max(len(roster.staying) - size, 0)])

    def terminate(self, name: str, instance: str, force: bool) -> None:
        with nothing_written():
            group, least, _ = self._read(name)
            roster = self._roster(group)
        member = next((each for each in roster.staying if each.id == instance), None)
        if member is None:
            return
        if roster.size <= least:
            if not (force and member.machine):
                raise Refused(f"group {name} is now at its minimum size, {least}")
            self._replace(member.machine)
        elif len(roster.staying) != roster.size and not roster.obstacle():
            # With too few Machines none would go, and with too many an unmarked one would too.
            raise TryLater(f"group {name} has {len(roster.staying)} Machines for {roster.size} replicas")
        else:
            self._shrink(roster, roster.size - 1, [member])

    def _shrink(self, roster: Roster, size: int, doomed: Sequence[Member]) -> None:
        if obstacle := roster.obstacle():
            raise Refused(f"group {roster.group.id} cannot shrink: {obstacle}")
        try:
            with nothing_written():
                for each in roster.staying:
                    if each.mark == OUR_MARK and each not in doomed:  # Left by a crash.
                        self._mark(each, None)
                for each in doomed:
                    self._mark(each, OUR_MARK)
            self._scale(roster.group, size)
        except (Refused, TryLater):
            # Not after an unclear answer: with the replicas lowered and no mark, any Machine might go.
            for each in doomed:
                with suppress(TrimtabError):
                    self._mark(each, None)
            raise

    def _mark(self, member: Member, value: str | None) -> None:
        assert member.machine
        key, known = self._discovery.key("delete-machine"), member.machine

        def edit(raw: Json) -> None:
            if raw["metadata"]["uid"] != known.metadata.uid:
                raise TryLater(f"{known.id} was replaced meanwhile")
            if value and raw.get("status", {}).get("nodeRef") and not member.joined:
                raise TryLater(f"{known.id} has become a node meanwhile")
            annotations = raw["metadata"].setdefault("annotations", {})
            annotations.pop(key, None)
            if value:
                annotations[key] = value

        try:
            self._update(self._path(known), edit)
        except NotFound as error:
            raise TryLater(f"{known.id} has gone meanwhile") from error

    def _scale(self, group: Scalable, size: int) -> None:
        def edit(raw: Json) -> None:
            # A Scale leaves out a zero.
            if (replicas := raw.setdefault("spec", {}).get("replicas", 0)) != group.spec.replicas:
                raise TryLater(f"group {group.id} was resized to {replicas} meanwhile")
            raw["spec"]["replicas"] = size

        try:
            self._update(f"{self._path(group)}/scale", edit)
        except Forbidden:
            if group.kind != SET:
                raise
            self._update(self._path(group), edit)  # Cluster Autoscaler's chart leaves out machinesets/scale.

    def _replace(self, machine: Machine) -> None:
        """With the replicas unchanged, Cluster API makes another."""
        self._server.api.write("DELETE", self._path(machine), {"preconditions": {"uid": machine.metadata.uid}})

    def _update(self, path: str, edit: Callable[[Json], None]) -> None:
        for _ in range(_TRIES):
            with nothing_written():
                raw = self._server.api.get_object(path)
            edit(raw)
            with suppress(Conflict):
                return self._server.api.write("PUT", path, raw)
        raise TryLater(f"{path} keeps changing")

    def _path(self, each: Scalable | Machine) -> str:
        return self._server.kinds[each.kind].path(each.metadata.namespace, each.metadata.name)

    def _read(self, name: str) -> tuple[Scalable, int, int]:
        """With its bounds."""
        kind, _, key = name.partition("/")
        if kind not in GROUP_KINDS or kind not in self._server.kinds:
            raise NotFound(f"there is no group {name}")
        group = decode(self._server.api.get(self._server.kinds[kind].path(*key.split("/", 1))), Scalable)
        try:
            least, most = bounds_of(group, self._discovery)
        except BadInput as error:
            raise Refused(f"group {name} is left alone, because {error}") from error
        why = group.fault or why_left_alone(group, self._discovery)
        if not why and not (most and self._discovery.matches(group)):
            why = "it is no longer ours"
        if why:
            raise Refused(f"group {name} is left alone, because {why}")
        return group, least, most

    def _roster(self, group: Scalable) -> Roster:
        here = [group.metadata.namespace]
        selector = ",".join(f"{key}={value}" for key, value in group.spec.selector.match_labels.items())
        machines = self._server.list(MACHINE, Machine, here, selector)
        sets = self._server.list(SET, Scalable, here) if group.kind == DEPLOYMENT else []
        roster = MachineIndex(self._discovery, machines, sets).roster(group, self._nodes.index)
        if roster.fault:
            raise Refused(f"group {group.id} is left alone, because {roster.fault}")
        return roster
