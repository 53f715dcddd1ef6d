"""`trimtab explain`: finding the pod, node or group that is meant. `report/explain` has the answers."""

import difflib
from collections.abc import Collection
from functools import partial

from trimtab.cli.commands.output import print_result
from trimtab.cli.flags.flag import Options
from trimtab.cli.flags.parse import suggestion
from trimtab.cli.inputs.assumed import assumed_by
from trimtab.cli.inputs.load import Inputs, load_inputs
from trimtab.cli.inputs.market import on_offer
from trimtab.model.errors import BadInput
from trimtab.model.pod import Pod
from trimtab.report import Json
from trimtab.report.explain.case import Case
from trimtab.report.explain.groups import explain_group
from trimtab.report.explain.nodes import explain_node
from trimtab.report.explain.pods import explain_pod
from trimtab.report.explain.text import explanation_text
from trimtab.report.words import some

_KINDS = {"pod": "pod", "po": "pod", "node": "node", "no": "node", "group": "group", "nodegroup": "group"}


def main(options: Options) -> int:
    kind, wanted = _subject(options["operands"])
    inputs = load_inputs(options)
    case = Case(inputs.store.snapshot(), inputs.memory, inputs.policy, inputs.now)
    name, explained = _explain(case, inputs, kind, wanted)
    assumptions = list(dict.fromkeys([*inputs.assumptions, *assumed_by(case.plan, inputs)]))
    document = {"version": 1, "kind": kind, "name": name, **explained, "assumptions": assumptions}
    print_result(options, document, explanation_text)
    return 0


def _subject(operands: tuple[str, ...]) -> tuple[str, str]:
    words = operands[0].split("/", 1) if len(operands) == 1 else operands  # As `kubectl get -o name` prints them.
    if len(words) != 2 or not words[1]:
        raise BadInput("say what to explain: pod [NAMESPACE/]NAME, node NAME or group NAME")
    if not (kind := _KINDS.get(words[0].lower().removesuffix("s"))):
        raise BadInput(f"cannot explain a {words[0]!r}; {suggestion(words[0], _KINDS)}use pod, node or group")
    return kind, words[1]


def _explain(case: Case, inputs: Inputs, kind: str, wanted: str) -> tuple[str, Json]:
    if kind == "node":
        members = {member.name: member for member in case.fleet.members}
        if wanted not in members:
            raise _unknown(kind, wanted, members)
        return wanted, explain_node(case, members[wanted])
    if kind == "group":
        pools = {pool.group.name: pool for pool in case.fleet.pools}
        if wanted not in pools:
            skipped = [each for each in case.plan.oddities if each.subject == f"group {wanted}"]
            raise BadInput(str(skipped[0])) if skipped else _unknown(kind, wanted, pools)
        return wanted, explain_group(case, pools[wanted])
    pod = _find_pod(case, wanted)
    market = None if inputs.whole_catalog else partial(on_offer, inputs.catalog, inputs.prices)
    return pod.key, explain_pod(case, pod, market)


def _find_pod(case: Case, wanted: str) -> Pod:
    """The namespace may be left out. A workload's name stands for one of its pods, and one with no place if any."""
    pods = case.snapshot.all(Pod)
    namespace, _, name = wanted.rpartition("/")
    near = [pod for _, pod in sorted(pods.items()) if namespace in ("", pod.namespace)]
    found = [pod for pod in near if pod.name == name] or [
        pod for pod in near if pod.owner and name in (pod.owner.name, pod.owner.name.rpartition("-")[0])
    ]
    if len(namespaces := sorted({pod.namespace for pod in found})) > 1:
        raise BadInput(f"there is a {name} in each of {some(namespaces)}; write it like {namespaces[0]}/{name}")
    if not found:
        raise _unknown("pod", wanted, pods if namespace else {pod.name for pod in near})
    unplaced = {key for each in case.plan.unplaced for key in each.pods}
    return min(found, key=lambda pod: (pod.key not in unplaced, bool(pod.node)))


def _unknown(kind: str, wanted: str, names: Collection[str]) -> BadInput:
    likely = [each for each in names if each[:1] == wanted[:1]][:5000]  # Comparing with every pod would take seconds.
    if close := difflib.get_close_matches(wanted, likely, 1):
        hint = f"did you mean {close[0]}?"
    else:
        hint = f"there are {some(sorted(names))}" if names else f"the input has no {kind}s"
    return BadInput(f"there is no {kind} {wanted!r}; {hint}")
