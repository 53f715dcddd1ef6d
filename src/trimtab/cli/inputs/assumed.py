"""What a plan rests on, beyond the assumptions of its inputs."""

from collections.abc import Iterator

from trimtab.cli.inputs.load import Inputs
from trimtab.cloud.aws.instance_types import MEMORY_MARGIN
from trimtab.cloud.aws.tags import PREFIX
from trimtab.files.groups.whole_catalog import caveats
from trimtab.model.plan import Plan
from trimtab.model.quantity import MEMORY
from trimtab.model.reasons import Amount, Why
from trimtab.report.words import some

ESTIMATED_PRICES = "Some prices are estimates (~). Give real ones with --prices."


def assumed_by(plan: Plan, inputs: Inputs) -> Iterator[str]:
    for machine in (machine for each in plan.scale_up for machine in each.group.machines):
        for device in (each for each in machine.devices if each.share < 1):
            part = f"{device.share:g} of one {device.model} ({device.memory_mib / 1024:.1f} GiB)"
            yield f"{machine.name} has {part}, offered as a whole device. Check it is enough."
        if inputs.whole_catalog:
            yield from caveats(inputs.catalog[machine.name])
    if names := _narrowly_short(plan, inputs):
        yield (
            f"The memory of {some(names)} is an estimate that errs small, by up to {MEMORY_MARGIN:.1%}, so a real node "
            f"may have enough. Give its allocatable memory in a NodeGroup, or in the tag {PREFIX}resources/memory."
        )
    if labels := ", ".join(plan.assumed_labels):
        yield f"New nodes get the labels {labels}. Say which yours get with --node-label-families."
    if plan.estimated:
        yield ESTIMATED_PRICES


def _narrowly_short(plan: Plan, inputs: Inputs) -> list[str]:
    """The groups that refuse a pod for less memory than the catalog holds back."""
    views = {view.group.name: view for view in plan.groups}
    names = set()
    for name, reason in (entry for each in plan.unplaced for entry in each.reasons):
        match reason.why, reason.facts:
            case Why.SHORTFALL, (Amount("memory", wanted), _, Amount(_, offered)) if name:
                group = views[name].group
                least = min(group.machines, key=lambda each: each.allocatable.get(MEMORY, 0))
                derived = views[name].template.allocatable.get(MEMORY) == least.allocatable.get(MEMORY)
                near = wanted - offered <= MEMORY_MARGIN * least.capacity.get(MEMORY, 0)
                if derived and near and least.name in inputs.catalog:
                    names.add(name)
    return sorted(names)
