"""`trimtab plan`."""

import json
import sys
import time

from msgspec.structs import replace

from trimtab.cli.flags.flag import Options
from trimtab.cli.inputs.assumed import assumed_by
from trimtab.cli.inputs.load import load_inputs
from trimtab.cli.inputs.own_labels import without_own_labels
from trimtab.plan.planner import plan
from trimtab.report.plan.document import plan_document
from trimtab.report.plan.text import plan_text
from trimtab.report.terminal import Terminal


def main(options: Options) -> int:
    began = time.perf_counter()
    given = load_inputs(options, narrow=True)
    snapshot, read = given.store.snapshot(), time.perf_counter()
    decided = plan(snapshot, given.memory, given.policy, given.now).plan
    seconds = {"read": read - began, "plan": time.perf_counter() - read}
    assumptions = [*given.assumptions, *assumed_by(decided, given)]
    if given.whole_catalog:
        warnings, further = without_own_labels(given, decided)
        assumptions += further
        decided = replace(decided, oddities=[*decided.oddities, *warnings])
    document = plan_document(decided, assumptions, seconds, whole_catalog=given.whole_catalog)
    print(json.dumps(document) if options["output"] == "json" else plan_text(document, Terminal.of(sys.stdout)))
    return 3 if decided.unplaced and options["fail_on_unplaced"] else 0
