"""Writing a recording. The file may be cut short, filled up, rotated or shared with the next leader at any moment."""

import errno
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from io import FileIO

import msgspec
import structlog

from trimtab.files.traces.recording import HEADER, Frame, RecordedGroup, RecordedPod
from trimtab.model.errors import BadInput
from trimtab.model.node import NEW_NODE
from trimtab.model.objects import DaemonSet
from trimtab.model.plan import GroupView, Plan
from trimtab.model.pod import Constraints, Pod, Role
from trimtab.state.store import Store

log = structlog.get_logger()

_HEARTBEAT = 60
"""A quiet cluster still gets a frame this often, which shows how long the recording ran."""
_CHUNK = 1 << 16


class Recorder:
    def __init__(self, path: str, store: Store) -> None:
        self._path, self._store = path, store
        self._bound: dict[str, bool] = {}
        """For each pod that the file has as alive, by uid: whether it has a node."""
        self._groups: dict[str, RecordedGroup] = {}
        self._daemon_sets: dict[str, RecordedPod] = {}
        self._size = -1
        """As our last write left it. Any other means that the file must be told everything again."""
        self._written_at = 0.0
        self._failing = False
        try:
            with self._opened():
                pass
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):  # A full disk must not keep the controller down.
                raise BadInput(f"cannot write {path}: {error.strerror}; choose another --record") from error

    def planned(self, plan: Plan, now: float) -> None:
        """Whatever cannot be written now goes into a later frame, for which every pod is looked at again."""
        former, self._store.former_pods = self._store.former_pods, None
        try:
            with self._opened() as file:
                self._append(file, plan, now, former)
            self._store.former_pods = {}
        except (OSError, BadInput) as error:
            if not self._failing:
                log.warning("recording is held up, and scaling goes on", file=self._path, cause=str(error))
            self._failing = True

    @contextmanager
    def _opened(self) -> Iterator[FileIO]:
        with FileIO(self._path, "a+") as file:
            file.seek(0)
            if not HEADER.startswith(file.read(len(HEADER))):
                raise BadInput(f"{self._path} holds something other than a recording; choose another --record")
            yield file

    def _append(self, file: FileIO, plan: Plan, now: float, former: Mapping[str, Pod | None] | None) -> None:
        size = file.seek(0, os.SEEK_END)
        whole = size != self._size
        if whole:
            self._bound, self._groups, self._daemon_sets = {}, {}, {}
            self._size = -1
            size = file.truncate(_whole_lines(file))
        changed, doubted = self._changes(None if whole else former)
        frame = self._frame(plan, now, changed, doubted, whole=whole)
        if frame == Frame(now) and now < self._written_at + _HEARTBEAT:
            return
        data = (b"" if size else HEADER) + msgspec.json.encode(frame) + b"\n"
        _write_all_or_nothing(file, data, size)
        self._size = size + len(data)
        self._written_at = now
        self._failing = False
        self._remember(frame)

    def _remember(self, frame: Frame) -> None:
        self._bound |= dict.fromkeys(frame.arrived, False) | dict.fromkeys(frame.started + frame.elsewhere, True)
        for uid in frame.finished + frame.deleted:
            del self._bound[uid]
        self._groups |= {each.name: each for each in frame.groups}
        self._daemon_sets |= {each.name: each for each in frame.daemon_sets}

    def _changes(self, former: Mapping[str, Pod | None] | None) -> tuple[Iterable[Pod], set[str]]:
        """The pods to look at, and the uids that the file has as alive and that may have ended."""
        pods = self._store.all(Pod)
        if former is None:
            return pods.values(), set(self._bound)
        uids = {pod.uid for pod in former.values() if pod and pod.uid in self._bound}
        return [pods[key] for key in former if key in pods], uids

    def _frame(self, plan: Plan, now: float, changed: Iterable[Pod], doubted: set[str], *, whole: bool) -> Frame:
        known = self._bound
        managed = {node for view in plan.groups for node in view.members}
        pods = [pod for pod in changed if pod.role is Role.WORKLOAD]
        # A pod that a gate holds back has not arrived yet.
        alive = [p for p in pods if (p.node or p.unschedulable or p.untried or p.uid in known) and not p.finished]
        bound = {pod.uid: bool(pod.node) for pod in alive if pod.deleted is None}
        started = [pod for pod in alive if bound.get(pod.uid) and not known.get(pod.uid)]
        gone = doubted - bound.keys()
        finished = {pod.uid for pod in pods if pod.finished and pod.deleted is None} & gone
        groups = (_group(view) for view in plan.groups)
        daemon_sets = (_pod(key, each.pod) for key, each in self._store.all(DaemonSet).items())
        return Frame(
            at=now,
            whole=whole,
            groups=tuple(each for each in groups if each != self._groups.get(each.name)),
            daemon_sets=tuple(each for each in daemon_sets if each != self._daemon_sets.get(each.name)),
            arrived={pod.uid: _pod(pod.key, pod) for pod in alive if pod.uid in bound and pod.uid not in known},
            started=tuple(pod.uid for pod in started if pod.node in managed),
            elsewhere=tuple(pod.uid for pod in started if pod.node not in managed),
            finished=tuple(sorted(finished)),
            deleted=tuple(sorted(gone - finished)),
        )


def _write_all_or_nothing(file: FileIO, data: bytes, size: int) -> None:
    written = 0
    try:
        while written < len(data):
            written += file.write(data[written:])
    except OSError:
        file.truncate(size)
        raise


def _whole_lines(file: FileIO) -> int:
    """The length of the file without a last line that a crash has cut short."""
    end = file.seek(0, os.SEEK_END)
    while end:
        start = file.seek(max(end - _CHUNK, 0))
        if found := file.read(end - start).rfind(b"\n") + 1:
            return start + found
        end = start
    return 0


def _pod(name: str, pod: Pod) -> RecordedPod:
    own = pod.shape.constraints
    kept = Constraints(own.selector, own.affinity, own.tolerations, preempts=own.preempts)
    return RecordedPod(
        name=name,
        requests=dict(pod.shape.demand),
        selector=own.selector,
        affinity=own.affinity,
        tolerations=own.tolerations,
        priority=pod.priority,
        owner=pod.owner,
        safe_to_evict=False if pod.gang and pod.gang.least != 1 else pod.safe_to_evict,
        runs_to_completion=pod.runs_to_completion,
        do_not_disrupt=pod.do_not_disrupt,
        local_volume=pod.local_volume,
        scale_up_delay=pod.scale_up_delay,
        simplified=bool(own != kept or pod.volumes or pod.claims or pod.gang),
        created=max(pod.created, 0),
    )


def _group(view: GroupView) -> RecordedGroup:
    group, node = view.group, view.template
    machine = group.machines[0]
    # Of a label that may take several values, such as the zone, a replay's nodes all get the first.
    some = {key: values[0] for key, values in node.uncertain.items() if values[0] and None not in values}
    return RecordedGroup(
        name=group.name,
        instance_type=machine.name,
        price=group.price,
        min_size=group.min_size,
        max_size=group.max_size,
        capacity=dict(machine.capacity),
        allocatable=dict(node.allocatable),
        labels={key: value for key, value in (node.labels | some).items() if value != NEW_NODE},
        taints=node.taints,
        devices=machine.devices,
        reserved=group.reserved,
        options={name: float(value) for name, value in group.options.items()},
    )
