"""`trimtab demo`: a timeline of the simulated morning."""

import sys
import time

from trimtab.cli.flags.flag import Options
from trimtab.model import notices
from trimtab.model.notices import Notice
from trimtab.report.terminal import Terminal, Tone
from trimtab.report.words import counted, per_hour, some
from trimtab.sim.demo import GROUPS, Scaled, demo_world, play
from trimtab.sim.world import EPOCH, World

_TONES: dict[str, Tone] = {"pods": "cyan", "buy": "green", "boot": "dim", "run": "", "drain": "yellow", "drop": "red"}
_PAUSE = 0.1
"""After each line on a terminal, so that a person sees the morning unfold."""


class _Timeline:
    """Gathers what happens at one moment, so that alike things share a line, and prints it once time moves on."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._terminal = Terminal.of(sys.stdout)
        self._lines: dict[tuple[str, str], list[str]] = {}
        """By verb and text, the subjects that go at the text's {}."""
        self._booted: set[str] = set()
        self._running: set[str] = set()
        self._at, self._cost = world.clock.now, 0.0
        self.peak = 0.0

    def scaled(self, change: Scaled) -> None:
        asks = [f"{n} {name}" for name, n in change.requests.items() if "/" in name] or ["CPU only"]
        text = f"{counted(change.replicas, 'pod')}, {asks[0]}" if change.replicas else "finished"
        self._add("pods", f"{{}}: {text}", change.workload)

    def noticed(self, notice: Notice) -> None:
        match notice:
            case notices.Planned(plan):
                for each in plan.scale_up:
                    pods = counted(len(each.pods), "pod")
                    self._add("buy", f"{len(each.nodes)} x {{}} for {pods}", each.group.machines[0].name)
            case notices.RemovalStarted(removal) if removal.pods:
                self._add("drain", f"{{}}: moving {counted(len(removal.pods), 'pod')}", removal.node)
            case notices.Removed(removal):
                self._add("drop", "{}", removal.node)

    def tick(self) -> None:
        cluster = self._world.cluster
        for name, node in cluster.nodes.items():
            if name not in self._booted and node.taints:
                self._add("boot", "{}: Ready, no devices yet", name)
            self._booted.add(name)
        for pod in cluster.pods.values():
            if pod.node and pod.key not in self._running:
                self._running.add(pod.key)
                self._add("run", "{}", pod.labels["app"])
        if self._world.clock.now == self._at:
            self._cost = self._world.cloud.hourly_cost
            self.peak = max(self.peak, self._cost)

    def _add(self, verb: str, text: str, subject: str) -> None:
        if self._world.clock.now != self._at:
            self.flush()
            self._at, self._cost = self._world.clock.now, self._world.cloud.hourly_cost
        subjects = self._lines.setdefault((verb, text), [])
        if subject not in subjects:
            subjects.append(subject)

    def flush(self) -> None:
        minutes, seconds = divmod(int(self._at - EPOCH), 60)
        for index, ((verb, text), subjects) in enumerate(self._lines.items(), 1):
            label = self._terminal.paint(f"{verb:<5}", _TONES[verb])
            cost = per_hour(self._cost) if index == len(self._lines) and verb in ("buy", "drop") else ""
            line = f"{minutes:3}:{seconds:02}  {label}  {text.format(some(subjects, 2)):<62}{cost:>9}"
            print(line.rstrip(), flush=True)
            if sys.stdout.isatty():
                time.sleep(_PAUSE)
        self._lines.clear()


def main(_: Options) -> int:
    world = demo_world()
    timeline = _Timeline(world)
    world.on_notice, world.on_tick = timeline.noticed, timeline.tick
    print("The real controller, on a simulated cluster and cloud. Every group starts empty:")
    print(f"  {', '.join(kind for kind, _ in GROUPS.values())}\n")
    print(f"{'time':>6}  {'':<69}{'fleet':>9}")
    play(world, timeline.scaled)
    timeline.flush()
    hours, cloud = (world.clock.now - EPOCH) / 3600, world.cloud
    pending = sum(not pod.node for pod in world.cluster.pods.values())
    print(
        f"\nIn {hours * 60:.0f} minutes: {counted(len(cloud.launched), 'node')} bought, "
        f"{len(cloud.terminated)} removed, {counted(len(world.cluster.evicted), 'pod')} moved, "
        f"{pending} left pending.\n"
        f"Cost: ${world.spent:.2f}. A fleet fixed at the peak would have cost ${timeline.peak * hours:.2f}."
    )
    return 0
