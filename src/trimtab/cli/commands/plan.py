"""`trimtab plan`: one decision, printed and not carried out."""

import time

from msgspec.structs import replace

from trimtab.cli.commands.output import print_result
from trimtab.cli.flags.flag import Options
from trimtab.cli.inputs.assumed import assumed_by
from trimtab.cli.inputs.load import load_inputs
from trimtab.cli.inputs.own_labels import without_own_labels
from trimtab.plan.planner import plan
from trimtab.report.plan.document import plan_document
from trimtab.report.plan.text import plan_text


def main(options: Options) -> int:
    began = time.perf_counter()
    inputs = load_inputs(options, narrow=True)
    snapshot = inputs.store.snapshot()
    read = time.perf_counter()
    decided = plan(snapshot, inputs.memory, inputs.policy, inputs.now).plan
    seconds = {"read": read - began, "plan": time.perf_counter() - read}
    assumptions = [*inputs.assumptions, *assumed_by(decided, inputs)]
    if inputs.whole_catalog:
        warnings, further = without_own_labels(inputs, decided)
        assumptions += further
        decided = replace(decided, oddities=[*decided.oddities, *warnings])
    document = plan_document(decided, assumptions, seconds, whole_catalog=inputs.whole_catalog)
    print_result(options, document, plan_text)
    return 3 if decided.unplaced and options["fail_on_unplaced"] else 0
