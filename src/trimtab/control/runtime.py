"""The threads around the controller. They do I/O and nothing else; all state stays with the stepping thread."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import NamedTuple

from msgspec.structs import replace

from trimtab.control.clock import SteadyClock
from trimtab.control.controller import Controller, Step
from trimtab.control.execute import execute
from trimtab.control.inbox import Inbox
from trimtab.model.commands import (
    Command,
    Evict,
    Input,
    MarkNode,
    Outcome,
    ReadNode,
    ReleaseNode,
    Resize,
    Stopping,
    Terminate,
)
from trimtab.model.errors import CalledOff, Unreachable
from trimtab.model.protocols import Cluster, Provider

_NODE_LANES = 4
_GROUP_LANES = 8
_BREATH = 0.02
"""After a step that only took in news. A step for each watch event would cost more than the events do."""
_GRACE = 15
"""How long a shutdown waits for taints to come off."""
_SHELF_LIFE = 60
"""How long a write to the cloud may wait for its turn. After that, the reads behind it prove nothing."""


class _Queued(NamedTuple):
    command: Command
    step: int
    at: float


class Runtime:
    """Commands run in lanes, each in order. A group's writes share one, because a resize states an absolute
    size and would undo a termination that overtook it. So do each node's commands."""

    def __init__(
        self,
        controller: Controller,
        cluster: Cluster,
        provider: Provider,
        observe: Callable[[Step, float], None],
    ) -> None:
        self._controller, self._cluster, self._provider, self._observe = controller, cluster, provider, observe
        self._inbox = Inbox()
        self._lanes: dict[tuple[str, int], SimpleQueue[_Queued]] = {}
        self._writes: list[tuple[Resize | Terminate, int]] = []
        """Those that are unanswered, each with its lane."""
        self._released: dict[str, int] = {}
        """By node, the step that last called its drain off. Evictions queued until then are not sent."""
        self._in_flight = self._steps = 0
        self._exit_by: float | None = None

    def submit(self, inputs: Sequence[Input]) -> None:
        """Safe from any thread, and from a signal handler."""
        self._inbox.put(inputs)

    def feed(self, inputs: Sequence[Input]) -> None:
        """Like `submit`, but then waits while the stepping thread is far behind the caller."""
        self._inbox.put_and_await_room(inputs)

    def stop(self) -> None:
        self._exit_by = self._exit_by or time.monotonic() + _GRACE
        self.submit([Stopping()])

    def run(self, between_steps: Callable[[Step], None] = lambda _: None) -> None:
        now = SteadyClock()
        wake_at = now()
        while True:
            inputs = self._inbox.take(min(max(wake_at - now(), 0), 1))
            answered = [each.command for each in inputs if isinstance(each, Outcome)]
            began = time.monotonic()
            step = self._controller.step(inputs, now())
            self._dispatch(step.commands, answered)
            self._observe(step, time.monotonic() - began)
            wake_at = step.wake_at
            wound_down = not (self._controller.leading or self._in_flight)
            if self._exit_by and (wound_down or time.monotonic() > self._exit_by):
                return
            between_steps(step)
            if not (answered or step.commands):
                time.sleep(_BREATH)

    def _dispatch(self, commands: Sequence[Command], answered: Sequence[Command]) -> None:
        self._in_flight += len(commands) - len(answered)
        done = set(map(id, answered))
        self._writes = [(write, lane) for write, lane in self._writes if id(write) not in done]
        for command in commands:
            if isinstance(command, ReleaseNode):
                self._released[command.node] = self._steps
            self._lane(command).put(_Queued(command, self._steps, time.monotonic()))
        self._steps += 1
        if not self._in_flight:
            self._released.clear()

    def _lane(self, command: Command) -> SimpleQueue[_Queued]:
        if isinstance(command, MarkNode | ReleaseNode | ReadNode | Evict):
            key = "node", hash(command.node) % _NODE_LANES
        elif isinstance(command, Resize | Terminate):
            # An idle lane if there is one, so that a group that hangs holds up no other.
            load, own = Counter(n for _, n in self._writes), (n for w, n in self._writes if w.group == command.group)
            key = "group", next(own, min(range(_GROUP_LANES), key=load.__getitem__))
            self._writes.append((command, key[1]))
        else:
            key = type(command).__name__, 0
        if key not in self._lanes:
            self._lanes[key] = SimpleQueue()
            threading.Thread(target=self._serve, args=(self._lanes[key],), name=key[0], daemon=True).start()
        return self._lanes[key]

    def _serve(self, lane: SimpleQueue[_Queued]) -> None:
        while True:
            command, step, queued_at = lane.get()
            began = time.monotonic()
            try:
                if isinstance(command, Evict) and step <= self._released.get(command.node, -1):
                    outcome = Outcome(command, error=CalledOff())
                elif isinstance(command, Resize | Terminate) and began > queued_at + _SHELF_LIFE:
                    outcome = Outcome(command, error=CalledOff("it waited too long behind other calls to the cloud"))
                else:
                    outcome = execute(command, self._cluster, self._provider)
            except Exception as error:  # A lane that died would leave its commands unanswered for ever.
                outcome = Outcome(command, error=Unreachable(f"unexpected {error!r}"))
            self.submit([replace(outcome, seconds=time.monotonic() - began)])
