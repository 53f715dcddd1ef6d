"""Manifests often select on labels that their cluster's groups were given. No instance type has those, so over the
whole catalog such pods are unplaced, and what their author wants to know is what would hold them otherwise."""

from msgspec.structs import replace

from trimtab.cli.inputs.assumed import assumed_by
from trimtab.cli.inputs.load import Inputs
from trimtab.model.group import Oddity
from trimtab.model.plan import Plan
from trimtab.model.pod import Constraints, Pod
from trimtab.model.selector import Selector
from trimtab.plan.planner import plan
from trimtab.report.words import per_hour, some


def without_own_labels(inputs: Inputs, decided: Plan) -> tuple[list[Oddity], list[str]]:
    """The warning, and its assumptions. It plans again, and leaves the store changed."""
    unplaced = {pod for each in decided.unplaced for pod in each.pods}
    pods = [each for each in inputs.objects if isinstance(each, Pod) and each.key in unplaced]
    constraints = {pod.shape.constraints for pod in pods}
    terms = [term for each in constraints for term in (each.selector, *each.affinity)]
    required = {test.key for term in terms for test in term if not test.allows(None)}
    missing = {key for key in required if all(view.template.possible(key) == (None,) for view in decided.groups)}
    if not missing:
        return [], []

    eased = {each: _without(each, missing) for each in constraints}
    inputs.store.put([replace(pod, shape=replace(pod.shape, constraints=eased[pod.shape.constraints])) for pod in pods])
    again = plan(inputs.store.snapshot(), inputs.memory, inputs.policy, inputs.now).plan
    message = f"no instance type has {some(sorted(missing), 5)}; give node groups that do, with -f"
    if again.unplaced or not again.scale_up:
        return [Oddity("labels", message)], []
    nodes = some([f"{len(each.nodes)} x {each.group.name}" for each in again.scale_up])
    cost = per_hour(sum(each.hourly_cost for each in again.scale_up), estimated=again.estimated)
    message += f". Those labels aside, the pods need {nodes}, at {cost}"
    return [Oddity("labels", message)], list(assumed_by(again, inputs))


def _without(constraints: Constraints, keys: set[str]) -> Constraints:
    def rest(term: Selector) -> Selector:
        return tuple(test for test in term if test.key not in keys)

    return replace(constraints, selector=rest(constraints.selector), affinity=tuple(map(rest, constraints.affinity)))
