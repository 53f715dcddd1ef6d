"""Why a pod gets the node that it does, or none."""

from collections.abc import Iterator, Mapping

from trimtab.fit.board import rows_of
from trimtab.fit.trial import Trial
from trimtab.model.plan import Unplaced
from trimtab.model.pod import Pod, Role, Shape
from trimtab.model.quantity import PODS, format_amount
from trimtab.model.reasons import Reason
from trimtab.plan.draft import Drafts
from trimtab.plan.up.limits import Limits
from trimtab.report import Json
from trimtab.report.explain.case import Case
from trimtab.report.explain.document import explanation
from trimtab.report.explain.folding import Cause, cause_of, fold, passed_over
from trimtab.report.explain.market import Market, objections
from trimtab.report.explain.placing import Placing, placement, refused
from trimtab.report.explain.removing import why_kept
from trimtab.report.explain.search import Search
from trimtab.report.explain.template import price_of, sourced, template_of
from trimtab.report.words import counted, folded


def explain_pod(case: Case, pod: Pod, market: Market | None) -> Json:
    shape = case.snapshot.shape_of(pod)
    verdict, message, group = placement(case.plan, pod.key)
    if unplaced := refused(case.plan, pod.key):
        return _unplaced(case, pod, unplaced, market)
    if not verdict:
        verdict, message = _not_waiting(case, pod)
        kept = why_kept(case.plan, pod.node)
        return explanation(
            verdict, message, facts=[*_what_it_asks(shape), f"{pod.node} is kept: {kept}" if kept else ""]
        )
    shared = (node for each in case.plan.scale_up for node in each.nodes if pod.key in node)
    mates = [key for node in shared for key in node if key != pod.key]
    facts = [*_what_it_asks(shape), f"The node is also for {folded(mates)}." if mates else ""]
    rejected = [*_rivals(case, shape, group), *other_nodes(case, shape)] if verdict == "ScaleUp" else []
    return explanation(verdict, message, facts=facts, rejected=rejected, template=_template(case, shape, group))


def other_nodes(case: Case, shape: Shape, own: str = "") -> list[Json]:
    """What the nodes that are there have against a pod, which is new or is to leave `own`."""
    trial, rows = Trial(case.snapshot, []), case.snapshot.nodes.rows
    if own:
        trial.remove_node(rows[own])
    verdicts = ((m.name, trial.refusal(shape, m.row)) for m in case.fleet.members if m.usable and m.name != own)
    return fold("node", ((name, [Cause(reason)]) for name, reason in verdicts if reason))


def closed_groups(case: Case) -> Mapping[str, Reason]:
    """Why each group that cannot grow past this plan cannot."""
    limits = Limits(Drafts(case.snapshot, case.fleet, case.memory, case.policy, case.now).draft({}).outlook)
    added = {each.group.name: len(each.nodes) for each in case.plan.scale_up}
    bought = rows_of([added.get(pool.group.name, 0) for pool in case.fleet.pools])
    rooms = enumerate(zip(case.fleet.pools, limits.headroom(bought).tolist(), strict=True))
    return {pool.group.name: limits.refusal(index, bought) for index, (pool, room) in rooms if room <= 0}


def _unplaced(case: Case, pod: Pod, unplaced: Unplaced, market: Market | None) -> Json:
    shape, stated = case.snapshot.shape_of(pod), dict(unplaced.reasons)
    options = (
        (pool.group.name, [sourced(pool, each) for each in dict.fromkeys([stated[pool.group.name], *more])])
        for pool, more in zip(case.fleet.pools, objections(case, shape), strict=True)
        if pool.group.name in stated
    )
    groups = fold("group", options)
    fixes = Search(case, Placing(pod.key, market)).fixes()
    others = len(unplaced.pods) - 1
    tried = [placement(fix.case.plan, pod.key).group for fix in fixes]
    nearest = next((name for name in tried if name in case.groups), groups[0]["names"][0] if groups else "")
    return explanation(
        "Unplaced",
        "gets no node",
        because=[cause_of(reason) for name, reason in unplaced.reasons if not name],
        facts=[*_what_it_asks(shape), f"The same goes for {counted(others, 'other pod')}." if others else ""],
        rejected=[*groups, *other_nodes(case, shape)] if groups else [],
        template=_template(case, shape, nearest),
        fixes=fixes,
    )


def _rivals(case: Case, shape: Shape, chosen: str) -> list[Json]:
    """Why each of the other groups was not bought from."""
    closed = closed_groups(case)
    options, able = [], []
    for pool, against in zip(case.fleet.pools, objections(case, shape), strict=True):
        name = pool.group.name
        if name == chosen:
            continue
        if against or name in closed:
            options.append((name, [sourced(pool, each) for each in against or [closed[name]]]))
        else:
            able.append(pool.group)
    able.sort(key=lambda group: group.price.hourly)
    if not able:
        return fold("group", options)
    price = f"{'at' if able[0].price == able[-1].price else 'from'} {price_of(able[0])} a node"
    message = f"would do, {price}, but --expander={','.join(case.policy.expander)} chose otherwise"
    return [passed_over([group.name for group in able], message), *fold("group", options)]


def _template(case: Case, shape: Shape, group: str) -> Json | None:
    own = shape.constraints
    keys = {test.key for term in (own.selector, *own.affinity) for test in term} | {term.key for term in own.terms}
    pools = (pool for pool in case.fleet.pools if pool.group.name == group)
    return next((template_of(pool, (keys | shape.demand.keys()) - {PODS}) for pool in pools), None)


def _what_it_asks(shape: Shape) -> Iterator[str]:
    own = shape.constraints
    asks = [f"{format_amount(name, amount)} {name}" for name, amount in shape.demand.items() if name != PODS]
    claims = (*shape.claims.own, *(spec for _, spec in shape.claims.shared)) if shape.claims else ()
    firsts = (request.asks[0] for spec in claims for request in spec.requests if request.asks)
    asks += [
        f"{'all' if each.count is None else each.count} of the device class {each.device_class}" for each in firsts
    ]
    yield f"It asks for {', '.join(asks) or 'no resources'}."
    if own.selector:
        yield f"It selects {', '.join(map(str, own.selector))}."
    if own.affinity:
        yield f"It requires {'; or '.join(', '.join(map(str, term)) for term in own.affinity)}."


def _not_waiting(case: Case, pod: Pod) -> tuple[str, str]:
    for each in case.plan.scale_down:
        for move in each.moves:
            if move.pod == pod.key:
                where = f", and fits on {move.to}" if move.to else ""
                return "Moving", f"is evicted from {pod.node}, which is removed{where}"
    if pod.node and not pod.finished:
        return "Running", f"is on {pod.node}"
    allowed = case.policy.allowed_scheduler_names
    causes = (
        (pod.finished, "it has finished"),
        (pod.deleted is not None, "it is being deleted"),
        (pod.nominated, f"the scheduler is making room for it on {pod.nominated}"),
        (pod.role is not Role.WORKLOAD, "it belongs to one node, and no other would help"),
        (allowed and pod.scheduler not in allowed, f"{pod.scheduler} is not among --allowed-scheduler-names"),
        (pod.untried, f"{pod.scheduler} has yet to try it; --bypassed-scheduler-names would not wait for that"),
        (True, "the scheduler has not called it unschedulable, as when it has a scheduling gate"),
    )
    return "NotPending", f"needs no node: {next(words for holds, words in causes if holds)}"
