"""What a group's annotations and its infrastructure template say of its next node."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from trimtab.cloud.clusterapi.discovery import Discovery
from trimtab.cloud.clusterapi.wire import InfrastructureStatus, Scalable
from trimtab.cloud.described import MOST_DEVICES, describe_template, parse_taint
from trimtab.cloud.options import read_option
from trimtab.model.dra import Attribute, DeviceSlice, SliceDevice, qualified
from trimtab.model.errors import BadInput
from trimtab.model.finding import command
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import NodeGroup
from trimtab.model.node import ARCH, OS
from trimtab.model.quantity import CPU, DISK, MEMORY, PODS, format_amount, parse_amount
from trimtab.model.storage import AttachLimits
from trimtab.model.taint import Taint

T = TypeVar("T")
CAPACITY = "capacity.cluster-autoscaler.kubernetes.io/"
PRICE = "trimtab/hourly-price"
_AMOUNTS = {CPU: "cpu", MEMORY: "memory", DISK: "ephemeral-disk", PODS: "maxPods"}
_KNOWN = (*_AMOUNTS.values(), "gpu-count", "gpu-type", "dra-driver", "labels", "taints", "csi-driver")
_REACHES_NODES = re.compile(
    r"(node-role\.kubernetes\.io|(.+\.)?node-restriction\.kubernetes\.io|(.+\.)?node\.cluster\.x-k8s\.io)(/.*)?"
)
"""The only labels that Cluster API copies from a Machine to its Node."""


class TemplateReader:
    """A bad annotation is passed over, and leaves a line in `problems`."""

    def __init__(self, group: Scalable, discovery: Discovery) -> None:
        self._group, self._discovery = group, discovery
        self.problems: list[str] = []

    def describe(self, status: InfrastructureStatus) -> NodeGroup:
        """The group, empty."""
        spec = self._group.spec.template.spec
        resources, slices = self._resources(status)
        taints = *spec.taints, *self._read_list(f"{CAPACITY}taints", parse_taint)
        by_key = {(taint.key, taint.effect): taint for taint in taints}
        price = self._read(PRICE, _price)
        made = describe_template(
            self._group.id, FrozenMap(resources), labels=self._labels(status), taints=by_key.values(), hourly=price
        )
        limits = dict(self._read_list(f"{CAPACITY}csi-driver", _limit))
        machine = replace(
            made.machines[0], slices=slices, limits=AttachLimits("", FrozenMap(limits)) if limits else None
        )
        sources = spec.infrastructure_ref.name, spec.bootstrap.config_ref.name
        revision = "/".join(filter(None, (made.revision, *sources, spec.version)))
        return replace(made, machines=(machine,), options=FrozenMap(self._options()), revision=revision)

    def _resources(self, status: InfrastructureStatus) -> tuple[dict[str, int], tuple[DeviceSlice, ...]]:
        annotations = self._group.metadata.annotations
        resources = {}
        for name, quantity in status.capacity.items():
            try:
                resources[name] = parse_amount(name, quantity)
            except BadInput as error:
                self.problems.append(f"the {name} in its infrastructure template's status is ignored: {error}")
        for name, word in _AMOUNTS.items():
            if amount := self._read(CAPACITY + word, partial(parse_amount, name)):
                resources[name] = amount
        self.problems += [
            f"the annotation {key} is ignored, since there is none such; use one of {', '.join(_KNOWN)}"
            for key in annotations
            if key.startswith(CAPACITY) and key.removeprefix(CAPACITY) not in _KNOWN
        ]
        count = self._read(f"{CAPACITY}gpu-count", _count)
        driver = annotations.get(f"{CAPACITY}dra-driver")
        resource = self._read(f"{CAPACITY}gpu-type", _resource_name)
        if count and resource:
            resources[resource] = count
        elif count and not driver:
            self.problems.append(f"the annotation {CAPACITY}gpu-count is ignored; add gpu-type or dra-driver beside it")
        slices = (_slice(driver, count),) if driver and count else ()
        return resources, slices

    def _labels(self, status: InfrastructureStatus) -> dict[str, str]:
        info, stated = status.node_info, self._group.spec.template.metadata.labels
        labels = {ARCH: info.architecture or self._discovery.architecture, OS: info.operating_system or "linux"}
        labels |= {key: value for key, value in stated.items() if _REACHES_NODES.fullmatch(key)}
        return labels | dict(self._read_list(f"{CAPACITY}labels", _pair))

    def _options(self) -> dict[str, float]:
        prefix = self._discovery.key("autoscaling-options-")
        options: dict[str, float] = {}
        for key in self._group.metadata.annotations:
            if key.startswith(prefix):
                options |= self._read(key, partial(read_option, key.removeprefix(prefix))) or {}
        return options

    def _read(self, key: str, parse: Callable[[str], T]) -> T | None:
        text = self._group.metadata.annotations.get(key)
        try:
            return parse(text) if text else None
        except BadInput as error:
            self.problems.append(f"the annotation {key} is ignored: {error}")
            return None

    def _read_list(self, key: str, parse: Callable[[str], T]) -> Iterator[T]:
        """One mistake must not cost the other taints, or nodes would be bought for pods that they repel."""
        for part in filter(None, map(str.strip, self._group.metadata.annotations.get(key, "").split(","))):
            try:
                yield parse(part)
            except BadInput as error:
                self.problems.append(f"part of the annotation {key} is ignored: {error}")


def declare(group: NodeGroup, resources: Mapping[str, int], labels: Mapping[str, str], taints: Sequence[Taint]) -> str:
    """The command that adds these to what a group declares. The annotations have room for one kind of device."""
    words = {_AMOUNTS[name]: format_amount(name, amount) for name, amount in resources.items() if name in _AMOUNTS}
    if devices := [name for name in resources if "/" in name]:
        device = max(devices, key=resources.__getitem__)
        words |= {"gpu-type": device, "gpu-count": str(resources[device])}
    if labels:
        words["labels"] = ",".join(f"{key}={value}" for key, value in (group.labels | dict(labels)).items())
    if taints:
        words["taints"] = ",".join(f"{each.key}={each.value}:{each.effect}" for each in (*group.taints, *taints))
    kind, namespace, name = group.name.split("/")
    pairs = [f"{CAPACITY}{word}={value}" for word, value in words.items()]
    return command("kubectl", "annotate", "--overwrite", "-n", namespace, kind.lower(), name, *pairs) if pairs else ""


def _slice(driver: str, count: int) -> DeviceSlice:
    attributes = FrozenMap({qualified(driver, "type"): Attribute("string", "gpu")})
    return DeviceSlice(driver, driver, devices=tuple(SliceDevice(f"gpu-{n}", attributes) for n in range(count)))


def _pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key and equals):
        raise BadInput(f"{text!r} is not a pair; write the list like a=1,b=2")
    return key.strip(), value.strip()


def _limit(text: str) -> tuple[str, int]:
    driver, count = _pair(text)
    return driver, _count(count)


def _count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,4}", text.strip()) or int(text) > MOST_DEVICES:
        raise BadInput(f"{text!r} is not a count; write a whole number up to {MOST_DEVICES}")
    return int(text)


def _resource_name(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9.-]+/[\w.-]+", text, re.ASCII):
        raise BadInput(f"{text!r} is not the name of a resource; write it like nvidia.com/gpu")
    return text


def _price(text: str) -> float:
    if not re.fullmatch(r"[0-9]{1,9}(\.[0-9]*)?|\.[0-9]+", text.strip()):
        raise BadInput(f"{text!r} is not a price; write US dollars an hour, like 1.25")
    return float(text)
