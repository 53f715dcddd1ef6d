"""`python -m bench.churn [MINUTES]`: does the controller leak? It scales a real control plane up and down without end.

No name, label, request or selector comes twice, so anything kept for an object that has gone shows as growth.
"""

import itertools
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from bench.measure import Figure
from tests.builders import GPU, apart
from tests.rig import objects
from tests.rig.rig import EAGER_SCALE_DOWN, Rig, Trimtab
from tests.rig.servers import start_servers
from trimtab.report.terminal import Terminal

MINUTES = 30
_TICK = 2
_ROUND = 10
"""Ticks from one crowd of pods to the next."""
_ROWS = 15


class Sample(NamedTuple):
    resident_mib: float
    descriptors: float
    threads: float


SLACK = Sample(1, 1, 1)
"""How far the median of the run's last third may lie above that of its middle third. The first is warm-up."""


def flatness(samples: Sequence[Sample]) -> list[Figure]:
    _, middle, last = _medians(samples, 3)
    return [
        Figure(name, f"{before:.1f} -> {after:.1f}", f"at most +{slack}", after - before <= slack)
        for name, before, after, slack in zip(Sample._fields, middle, last, SLACK, strict=True)
    ]


def _medians(samples: Sequence[Sample], parts: int) -> list[Sample]:
    cuts = [len(samples) * part // parts for part in range(parts + 1)]
    return [Sample(*map(statistics.median, zip(*samples[a:b], strict=True))) for a, b in itertools.pairwise(cuts)]


def _sample(trimtab: Trimtab) -> Sample:
    process = Path("/proc", str(trimtab.process.pid))
    status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
    return Sample(int(status["VmRSS"].split()[0]) / 1024, len(list((process / "fd").iterdir())), int(status["Threads"]))


def _churn(rig: Rig) -> Iterator[None]:
    """One step for each tick. The big pods buy nodes and go, which leaves the small ones to be drained."""
    deployments = f"/apis/apps/v1/namespaces/{rig.namespace}/deployments"
    budgets = f"/apis/policy/v1/namespaces/{rig.namespace}/poddisruptionbudgets"
    for number in itertools.count():
        big, small, gpu, misfit = (f"{kind}-{number}" for kind in ("big", "small", "gpu", "misfit"))
        memory = {"memory": f"{100_000 + number}Ki"}
        rig.deploy(big, 3, {"cpu": "2500m"} | memory, affinity=apart(app=big))
        rig.deploy(gpu, 1, {GPU: 1} | memory)
        rig.deploy(misfit, 2, {"cpu": 1000 + number}, tolerations=[{"key": misfit, "operator": "Exists"}])
        yield from [None] * 3
        rig.deploy(small, 12, {"cpu": "100m"} | memory)
        spec = {"maxUnavailable": "100%", "selector": {"matchLabels": {"app": small}}}
        rig.kube.create(budgets, {"metadata": {"name": small}, "spec": spec})
        # As a StatefulSet's or an indexed Job's, each of these pods has labels of its own.
        for index in range(20):
            pod = objects.deployment(f"job-{number}-{index}", 1, {"cpu": "1m"})["spec"]["template"]
            pod["metadata"] |= {"generateName": "job-", "labels": pod["metadata"]["labels"] | {"kind": "job"}}
            rig.kube.create(f"/api/v1/namespaces/{rig.namespace}/pods", pod)
        yield from [None] * 2
        rig.kube.delete(f"/api/v1/namespaces/{rig.namespace}/pods?labelSelector=kind=job")
        for name in (big, gpu, misfit):
            rig.kube.delete(f"{deployments}/{name}")
        yield from [None] * (_ROUND - 6)
        rig.kube.delete(f"{deployments}/{small}")
        rig.kube.delete(f"{budgets}/{small}")
        yield


def measure(rig: Rig, minutes: float) -> tuple[list[Sample], list[Figure]]:
    rig.kubelet.period = _TICK
    rig.aws.create_group("cpu", "m5.xlarge", min_size=1, desired=1)
    rig.aws.create_group("gpu", "g5.xlarge")
    trimtab = rig.trimtab(*EAGER_SCALE_DOWN, "--scan-interval=1s", "--emit-per-nodegroup-metrics")
    trimtab.wait_loops(1)
    samples, end = [], time.monotonic() + minutes * 60
    for _ in itertools.takewhile(lambda _: time.monotonic() < end, _churn(rig)):
        time.sleep(_TICK)
        rig.check()
        samples.append(_sample(trimtab))
        trimtab.get("/metrics")
        trimtab.get("/health-check").raise_for_status()
    # An idle process is flat too.
    work = {what: len(trimtab.logged(msg=what)) for what in ("resized group", "evicted pod", "terminated instance")}
    done = [Figure(what, str(count), "one a minute", count >= minutes) for what, count in work.items()]
    return samples, [*flatness(samples), *done]


def main(minutes: float) -> bool:
    with (
        tempfile.TemporaryDirectory() as folder,
        start_servers(Path(folder)) as servers,
        Rig(servers, Path(folder)) as rig,
    ):
        samples, figures = measure(rig, minutes)
    course = enumerate(_medians(samples, _ROWS), 1)
    rows = [[f"{minutes * row / _ROWS:.1f}", *(f"{value:.1f}" for value in each)] for row, each in course]
    verdicts = [[each.name, each.measured, each.target, "" if each.met else "MISSED"] for each in figures]
    print("\n".join([*Terminal().table([["minute", *Sample._fields], *rows]), "", *Terminal().table(verdicts)]))
    return all(each.met for each in figures)


if __name__ == "__main__":
    sys.exit(not main(float(sys.argv[1]) if sys.argv[1:] else MINUTES))
