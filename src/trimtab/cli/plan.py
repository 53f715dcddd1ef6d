"""`trimtab plan`."""

import json
import time

from trimtab.cli.flag import Options
from trimtab.cli.inputs import assumed_by, load_inputs
from trimtab.plan.planner import plan
from trimtab.report.document import plan_document
from trimtab.report.text import plan_text


def main(options: Options) -> int:
    began = time.perf_counter()
    given = load_inputs(options)
    snapshot, read = given.store.snapshot(), time.perf_counter()
    decided = plan(snapshot, given.memory, given.policy, given.now).plan
    seconds = {"read": read - began, "plan": time.perf_counter() - read}
    assumptions = [*given.assumptions, *assumed_by(decided)]
    document = plan_document(decided, assumptions, seconds, whole_catalog=given.whole_catalog)
    print(json.dumps(document) if options["output"] == "json" else plan_text(document))
    return 3 if decided.unplaced and options["fail_on_unplaced"] else 0
