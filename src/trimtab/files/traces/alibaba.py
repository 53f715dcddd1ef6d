"""The node list of Alibaba's GPU traces, as groups: one for each kind of node, up to as many as it lists."""

from collections import Counter

from msgspec.structs import replace

from trimtab.cloud.aws.estimate import estimate_machine
from trimtab.cloud.prices import PriceList
from trimtab.files.tables import Table
from trimtab.model.errors import BadInput
from trimtab.model.frozen import FrozenMap, intern
from trimtab.model.group import Device, Machine, NodeGroup
from trimtab.model.node import INSTANCE_TYPE
from trimtab.model.quantity import CPU, GIB, MEMORY, MIB, PODS
from trimtab.model.trace import Task, Trace

NODE_LIST = ("sn", "cpu_milli", "memory_mib", "gpu")
GPU = "nvidia.com/gpu"
GPU_MODEL = "alibabacloud.com/gpu-card-model"
"""The label that a pod's `gpu_spec` selects on."""

_PRICED_AS = {"A10": "A10G", "V100M16": "V100", "V100M32": "V100"}


def read_node_list(path: str, prices: PriceList) -> list[NodeGroup]:
    table = Table(path, NODE_LIST)
    kinds = Counter(
        (row.text("model"), row.whole("gpu", 0), row.whole("cpu_milli"), row.whole("memory_mib")) for row in table
    )
    if not kinds or not all(0 < cpu < 1 << 30 and 0 < memory < 1 << 30 for *_, cpu, memory in kinds):
        raise BadInput(f"{table.name} needs rows with a real cpu_milli and memory_mib each; correct it")
    return [_group(*kind, count, prices) for kind, count in sorted(kinds.items())]


def _group(model: str, gpus: int, cpu: int, memory_mib: int, count: int, prices: PriceList) -> NodeGroup:
    name = f"{gpus}x{model or 'GPU'}-" * bool(gpus) + f"{cpu / 1000:g}c-{memory_mib * MIB / GIB:g}g"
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
