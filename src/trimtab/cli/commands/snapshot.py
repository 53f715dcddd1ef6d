"""`trimtab snapshot`: all that a decision rests on, as one JSON document for `plan -f`."""

import json
import sys
from collections import Counter

from trimtab.cli.flags.flag import Options
from trimtab.cli.inputs.load import load_inputs
from trimtab.kube.cel.evaluate import matches
from trimtab.plan.planner import plan
from trimtab.report.words import counted, printable
from trimtab.snapshot.anonymous import anonymised
from trimtab.snapshot.format import encode
from trimtab.snapshot.situation import Situation


def main(options: Options) -> int:
    inputs = load_inputs(options)
    situation = Situation(
        at=inputs.now,
        policy=inputs.policy,
        memory=inputs.memory,
        cloud=inputs.store.cloud,
        accelerators=inputs.store.vendors.given,
        objects=inputs.objects,
        facts=inputs.facts,
    )
    notes = list(inputs.assumptions)
    if options["anonymise"]:
        named, situation = situation, anonymised(situation)
        if _outline(situation) != _outline(named):
            notes.append("Without its names, this snapshot leads to another decision. Please report that.")
    print(json.dumps(encode(situation), separators=(",", ":")))
    notes.append(
        f"Saved {counted(len(situation.objects), 'object')} and {counted(len(situation.cloud.groups), 'group')}."
    )
    print(*map(printable, notes), sep="\n", file=sys.stderr)
    return 0


def _outline(situation: Situation) -> object:
    """A decision, as far as it can be told without names."""
    decided = plan(situation.store(matches).snapshot(), situation.memory, situation.policy, situation.at).plan
    return (
        sorted((each.hourly_cost, len(each.nodes)) for each in decided.scale_up),
        sorted(len(each.pods) for each in decided.unplaced),
        sorted(len(each.moves) for each in decided.scale_down),
        Counter(each.reason.why for each in decided.kept),
    )
