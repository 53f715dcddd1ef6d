"""Alibaba's GPU traces: a list of pods, and a list of nodes that becomes one group for each kind of node."""

import math
from collections import Counter

from msgspec.structs import replace

from trimtab.cloud.aws.estimate import estimate_machine
from trimtab.cloud.prices import PriceList
from trimtab.files.tables import Row, Table
from trimtab.files.traces.rows import GPU, LONGEST, pod_of, shape_of
from trimtab.model.errors import BadInput
from trimtab.model.frozen import FrozenMap, intern
from trimtab.model.group import Device, Machine, NodeGroup
from trimtab.model.node import INSTANCE_TYPE
from trimtab.model.quantity import CPU, GIB, MEMORY, MIB, PODS
from trimtab.model.selector import Requirement
from trimtab.model.trace import Task, Trace

POD_LIST = ("name", "cpu_milli", "memory_mib", "num_gpu", "creation_time", "deletion_time")
NODE_LIST = ("sn", "cpu_milli", "memory_mib", "gpu")
GPU_MODEL = "alibabacloud.com/gpu-card-model"
"""The label that a pod's `gpu_spec` selects on."""

_PRICED_AS = {"A10": "A10G", "V100M16": "V100", "V100M32": "V100"}


def read_pod_list(rows: list[Row]) -> Trace:
    tasks = []
    for row in rows:
        created, deleted = row.number("creation_time"), row.number("deletion_time")
        scheduled = row.number("scheduled_time", math.inf)
        if not created <= min(scheduled, deleted) or deleted < scheduled < math.inf or deleted > LONGEST:
            raise row.wrong("its times are out of order; write creation, scheduling and deletion in seconds from 0")
        models = tuple(sorted(set(filter(None, row.text("gpu_spec").split("|")))))
        demand = (CPU, row.whole("cpu_milli")), (MEMORY, row.whole("memory_mib") * MIB), (GPU, row.whole("num_gpu"))
        pod = pod_of(row, shape_of(demand, (Requirement(GPU_MODEL, "In", models),) if models else ()))
        # A pod that was never scheduled tells only how long its owner was willing to wait.
        if scheduled == math.inf:
            tasks.append(Task(pod, created, ends=deleted))
        else:
            tasks.append(Task(pod, created, deleted - scheduled))
    shares = sum(0 < row.number("gpu_milli", 0) < 1000 for row in rows)
    notes = [f"Pods that ask for a share of a GPU get a whole one ({shares:,})."] if shares else []
    return Trace(tasks=tasks, assumptions=notes)


def read_node_list(path: str, prices: PriceList) -> list[NodeGroup]:
    table = Table(path, NODE_LIST)
    kinds = Counter(
        (row.text("model"), row.whole("gpu", 0), row.whole("cpu_milli"), row.whole("memory_mib")) for row in table
    )
    if not kinds or not all(0 < cpu < 1 << 30 and 0 < memory < 1 << 30 for *_, cpu, memory in kinds):
        raise BadInput(f"{table.name} needs rows with a real cpu_milli and memory_mib each; correct it")
    return [_group(*kind, count, prices) for kind, count in sorted(kinds.items())]


def _group(model: str, gpus: int, cpu: int, memory_mib: int, count: int, prices: PriceList) -> NodeGroup:
    name = f"{cpu / 1000:g}c-{memory_mib * MIB / GIB:g}g"
    if gpus:
        name = f"{gpus}x{model or 'GPU'}-{name}"
    capacity = FrozenMap({CPU: cpu, MEMORY: memory_mib * MIB, PODS: 110})
    devices = (Device("NVIDIA", _PRICED_AS.get(model, model), gpus),) if gpus else ()
    machine = Machine(name, capacity, capacity, FrozenMap({INSTANCE_TYPE: name}), devices)
    price = prices.price([name], (), "on-demand", lambda _: estimate_machine(machine))
    return NodeGroup(name, (machine,), price, max_size=count, labels=FrozenMap({GPU_MODEL: model} if gpus else {}))


def without_models(trace: Trace) -> Trace:
    """With no pod asking for a model of GPU by Alibaba's name for it."""

    def freed(task: Task) -> Task:
        shape = task.pod.shape
        if all(test.key != GPU_MODEL for test in shape.constraints.selector):
            return task
        rest = tuple(test for test in shape.constraints.selector if test.key != GPU_MODEL)
        shape = intern(replace(shape, constraints=replace(shape.constraints, selector=rest)))
        return replace(task, pod=replace(task.pod, shape=shape))

    return replace(trace, tasks=list(map(freed, trace.tasks)))
