"""`trimtab plan`."""

import json
import sys
import time

from msgspec.structs import replace

from trimtab.cli.flag import Options
from trimtab.cli.inputs import assumed_by, load_inputs
from trimtab.cli.own_labels import without_own_labels
from trimtab.files.groups.whole_catalog import caveats
from trimtab.plan.planner import plan
from trimtab.report.document import plan_document
from trimtab.report.terminal import Terminal
from trimtab.report.text import plan_text


def main(options: Options) -> int:
    began = time.perf_counter()
    given = load_inputs(options)
    snapshot, read = given.store.snapshot(), time.perf_counter()
    decided = plan(snapshot, given.memory, given.policy, given.now).plan
    seconds = {"read": read - began, "plan": time.perf_counter() - read}
    assumptions = [*given.assumptions, *assumed_by(decided)]
    if given.whole_catalog:
        assumptions += [
            caveat for each in decided.scale_up for caveat in caveats(given.catalog[each.group.machines[0].name])
        ]
        warnings, further = without_own_labels(given, decided)
        assumptions = list(dict.fromkeys([*assumptions, *further]))
        decided = replace(decided, oddities=[*decided.oddities, *warnings])
    document = plan_document(decided, assumptions, seconds, whole_catalog=given.whole_catalog)
    print(json.dumps(document) if options["output"] == "json" else plan_text(document, Terminal.of(sys.stdout)))
    return 3 if decided.unplaced and options["fail_on_unplaced"] else 0
