"""What every kind of workload comes to: some sets of pods, each a template and a count."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from trimtab.kube.codec import wire
from trimtab.model.pod import Owner
from trimtab.model.storage import VolumeClaim

MOST_PODS = 1_000_000
"""That the workloads of one plan may make."""
MOST_COPIES = 10_000
"""Of a job or a group of pods, within one workload."""

Count = Annotated[int, Meta(ge=0, le=MOST_PODS)]
Copies = Annotated[int, Meta(ge=0, le=MOST_COPIES)]
Ceiling = Annotated[int, Meta(ge=0)]

_ENDINGS = {"Complete", "Completed", "Succeeded", "Failed", "Aborted", "Terminated"}


class PodSet(Struct, frozen=True):
    stem: str
    """Its pods are named for this, with a number."""
    template: wire.Pod
    count: int
    labels: Mapping[str, str] = {}
    """Labels that the controller adds, and that tell its pods from those of the workload's other sets."""
    index_label: str = ""
    """The label that holds each pod's number, if there is one."""
    first: int = 0
    """The number of its first pod."""
    claims: Sequence[VolumeClaim] = ()
    """Templates, each under its own name."""
    in_gang: bool = True


class Workload(Struct, frozen=True):
    pod_sets: Sequence[PodSet]
    owner: Owner
    name_label: str = ""
    """An operator's pods are known by a label that holds its name, since they may have owners in between."""
    runs_to_completion: bool = False
    suspended: bool = False
    autoscaled: bool = False
    """It leaves the number of replicas to something else."""
    gang_size: int = 0
    """How many of its pods must start together."""
    one_zone: bool = False
    note: str = ""
    """What was assumed in reading it."""


class _Status(wire.Wire):
    conditions: list[wire.Condition] = []
    state: wire.Phased | str = ""


class Manifest(wire.Described):
    status: _Status = field(default_factory=_Status)

    @property
    def name(self) -> str:
        return self.metadata.name or self.metadata.generate_name.rstrip("-")

    @property
    def finished(self) -> bool:
        state = self.status.state
        reached = {each.type for each in self.status.conditions if each.status == "True"}
        return bool(_ENDINGS & {*reached, state if isinstance(state, str) else state.phase})


def labelled(template: wire.Pod, labels: Mapping[str, str]) -> wire.Pod:
    return replace(template, metadata=replace(template.metadata, labels={**template.metadata.labels, **labels}))
