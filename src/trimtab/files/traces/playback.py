"""A recording as a trace: its frames say what changed, and a replay needs to know how long each pod ran."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from trimtab.files.traces.recording import VERSION, Frame, Header
from trimtab.model.errors import BadInput
from trimtab.model.objects import DaemonSet
from trimtab.model.pod import Role
from trimtab.model.trace import Task, Trace


def read_recording(name: str, text: str) -> Trace:
    notes: list[str] = []
    frames = list(_frames(name, text, notes))
    pods = _Lifetimes(frames[0].at if frames else 0)
    for number, frame in enumerate(frames):
        pods.follow(frame, first=number == 0)
    elsewhere = {uid for frame in frames for uid in frame.elsewhere}
    kept = [task for uid, task in pods.tasks.items() if uid not in elsewhere]
    if not kept or pods.last == pods.began:
        raise BadInput(f"{name} has yet to record a pod on a managed node over any time; let it run for longer")
    if elsewhere:
        notes.append(f"Pods that ran outside the managed groups are left out ({len(elsewhere):,}).")
    if count := len(pods.simplified - elsewhere):
        pods_have = "1 pod has" if count == 1 else f"{count:,} pods have"
        notes.append(f"Pod affinity, spread, ports, volumes, claims and gangs are not replayed ({pods_have} some).")
    groups = {each.name: each for frame in frames for each in frame.groups}
    daemons = {each.name: replace(each.pod(), role=Role.DAEMON) for frame in frames for each in frame.daemon_sets}
    return Trace(
        tasks=kept,
        began=pods.began,
        stops=pods.last - pods.began,
        groups=tuple(each.group() for each in groups.values()),
        daemon_sets=tuple(DaemonSet(key, pod) for key, pod in daemons.items()),
        assumptions=notes,
    )


class _Lifetimes:
    """Pods go by their UIDs, and their times count from the first frame."""

    def __init__(self, began: float) -> None:
        self.began = self.last = began
        self.tasks: dict[str, Task] = {}
        self.simplified: set[str] = set()
        self._alive: dict[str, float | None] = {}
        """When each started, if that was seen."""

    def follow(self, frame: Frame, *, first: bool) -> None:
        now = max(frame.at, self.last) - self.began  # A new leader's clock may be behind.
        if frame.whole:
            for uid in self._alive.keys() - frame.arrived.keys():
                self._end(uid, self.last - self.began, finished=False)
        for uid, pod in frame.arrived.items():
            if uid not in self.tasks:
                self.tasks[uid] = Task(pod.pod(), min(max(pod.created, self.last) - self.began, now))
                self._alive[uid] = None
                if pod.simplified:
                    self.simplified.add(uid)
        for uid in frame.started:
            if uid in self._alive and self._alive[uid] is None:
                self._alive[uid] = now
                if first:  # It was running before the recording began.
                    self.tasks[uid] = replace(self.tasks[uid], arrives=-1)
        for uid in frame.finished:
            self._end(uid, now, finished=True)
        for uid in frame.deleted:
            self._end(uid, now, finished=False)
        self.last = self.began + now

    def _end(self, uid: str, now: float, *, finished: bool) -> None:
        """A pod that finished will run as long in a replay, whenever it starts. Any other goes at the same time."""
        if uid not in self._alive:
            return
        task, started = self.tasks[uid], self._alive.pop(uid)
        if finished and task.arrives >= 0:
            self.tasks[uid] = replace(task, runs=now - (task.arrives if started is None else started))
        else:
            self.tasks[uid] = replace(task, ends=now)


def _frames(name: str, text: str, notes: list[str]) -> Iterator[Frame]:
    lines, decoder = text.lstrip().split("\n"), msgspec.json.Decoder(Frame)
    try:
        version = msgspec.json.decode(lines[0], type=Header).version
    except msgspec.DecodeError as error:
        raise BadInput(f"{name}:1: this is no trace; give a CSV file, or one from `run --record`") from error
    if version != VERSION:
        raise BadInput(f"{name}:1: this recording is of version {version}; upgrade trimtab")
    for number, line in enumerate(lines, 1):
        try:
            if line.strip() not in ("", lines[0].strip()):  # Files may have been joined.
                yield decoder.decode(line)
        except msgspec.DecodeError as error:
            if number < len(lines):
                raise BadInput(f"{name}:{number}: this frame is damaged ({error}); delete the line") from error
            notes.append("The recording's last line was cut short, and is left out.")
