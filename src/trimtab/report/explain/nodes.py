"""Why a node goes, or stays."""

from collections import defaultdict
from collections.abc import Iterator

from trimtab.model.reasons import Why
from trimtab.plan.down.blockers import Evictions, displaced
from trimtab.plan.down.utilization import utilization
from trimtab.plan.nodes.members import Member
from trimtab.report import Json
from trimtab.report.explain.case import Case
from trimtab.report.explain.document import explanation
from trimtab.report.explain.folding import Cause, cause_of, fold
from trimtab.report.explain.pods import other_nodes
from trimtab.report.explain.removing import COUNTING_DOWN, Removing, why_kept
from trimtab.report.explain.search import Search
from trimtab.report.explain.template import price_of
from trimtab.report.words import counted, some


def explain_node(case: Case, member: Member) -> Json:
    name, facts = member.name, list(_facts(case, member))
    reason = why_kept(case.plan, name)
    if reason is None:
        due = next(each for each in case.plan.scale_down if each.node.key == name)
        pods = defaultdict(list)
        for move in due.moves:
            pods[move.to].append(move.pod)
        facts += [f"{to or 'No node'} has room for {some(keys)}." for to, keys in pods.items()]
        return explanation("Removed", f"is removed, as {due.grounds}", facts=facts)
    evictions = Evictions(case.snapshot.budgets, case.snapshot.owners, case.policy, case.now)
    movers = displaced(member.host.sorted_pods(), case.policy, case.now) if member.group else []
    blockers = ((pod.key, evictions.orphan([pod]) or evictions.blocker([pod])) for pod in movers)
    rejected = fold("pod", ((key, [Cause(why)]) for key, why in blockers if why))
    if reason.why is Why.NO_PLACE:
        rejected += other_nodes(case, case.snapshot.shape_of(member.host.pods[str(reason.facts[0])]), name)
    search = Search(case, Removing(name, member.group.name if member.group else "", reason.why in COUNTING_DOWN))
    fixes = search.fixes() if member.group else []
    if not fixes and search.dead_end:
        steps = ", and ".join("loosen its budget" if each.limit else each.text for each in search.dead_end.changes)
        facts.append(f"It would not be enough to {steps}: {why_kept(search.dead_end.case.plan, name)}.")
    return explanation("Kept", "stays", because=[cause_of(reason)], facts=facts, rejected=rejected, fixes=fixes)


def _facts(case: Case, member: Member) -> Iterator[str]:
    group = member.group
    use = utilization(member.host, case.snapshot, case.policy.for_group(group), case.now)
    if group:
        yield f"It is in {group.name}, at {price_of(group)}."
    if member.trouble:
        yield f"Its state is {member.health.value}: {member.trouble}."
    yield f"It runs {counted(member.host.workloads, 'pod')}, and {use.share:.0%} of its {use.resource} is requested."
