"""Manifests often select on labels that their cluster's groups were given. No instance type has those, so over the
whole catalog such pods are unplaced, and what their author wants to know is what would hold them otherwise."""

from msgspec.structs import replace

from trimtab.cli.inputs.assumed import assumed_by
from trimtab.cli.inputs.load import Inputs
from trimtab.model.group import Oddity
from trimtab.model.plan import Plan
from trimtab.model.pod import Pod
from trimtab.model.selector import Selector
from trimtab.plan.planner import plan
from trimtab.report.words import per_hour, some


def without_own_labels(given: Inputs, decided: Plan) -> tuple[list[Oddity], list[str]]:
    """The warning, and its assumptions. It plans again, and leaves the store changed."""
    unplaced = {pod for each in decided.unplaced for pod in each.pods}
    pods = [each for each in given.objects if isinstance(each, Pod) and each.key in unplaced]
    owns = {pod.shape.constraints for pod in pods}
    keys = {
        test.key for own in owns for term in (own.selector, *own.affinity) for test in term if not test.allows(None)
    }
    keys = {key for key in keys if all(view.template.possible(key) == (None,) for view in decided.groups)}
    if not keys:
        return [], []

    def rest(term: Selector) -> Selector:
        return tuple(test for test in term if test.key not in keys)

    eased = {own: replace(own, selector=rest(own.selector), affinity=tuple(map(rest, own.affinity))) for own in owns}
    given.store.put([replace(pod, shape=replace(pod.shape, constraints=eased[pod.shape.constraints])) for pod in pods])
    again = plan(given.store.snapshot(), given.memory, given.policy, given.now).plan
    message = f"no instance type has {some(sorted(keys), 5)}; give node groups that do, with -f"
    if again.scale_up and not again.unplaced:
        nodes = some([f"{len(each.nodes)} x {each.group.name}" for each in again.scale_up])
        cost = per_hour(sum(each.hourly_cost for each in again.scale_up), estimated=again.estimated)
        message += f". Those labels aside, the pods need {nodes}, at {cost}"
        return [Oddity("labels", message)], list(assumed_by(again, given))
    return [Oddity("labels", message)], []
