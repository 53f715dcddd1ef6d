"""Purchases that did not help.

A node that joined while a pod waited, and would not take it even if empty, shows that its group's template
promises too much. Buying more would go on up to the group's maximum, or for ever as each is removed again.
The finding holds the purchase back until the node's lesson has corrected the template, or for a while if it cannot.
"""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from trimtab.fit.board import rows_of
from trimtab.fit.trial import Trial
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import NodeGroup, Price
from trimtab.model.memory import Memory, Misfit
from trimtab.model.node import HOSTNAME, NEW_NODE
from trimtab.model.policy import Policy
from trimtab.model.reasons import Why
from trimtab.plan.nodes.fleet import Fleet, Pool
from trimtab.plan.nodes.health import is_passing
from trimtab.plan.up.backlog import Batch
from trimtab.plan.up.coupling import on_one_host
from trimtab.state.host import Host, Model
from trimtab.state.snapshot import Snapshot


def find_misfits(
    snapshot: Snapshot, fleet: Fleet, batches: Sequence[Batch], memory: Memory, policy: Policy, now: float
) -> Mapping[tuple[str, str], Misfit]:
    """By group and shape digest. A verdict outlives its node while the pod waits and the group is unchanged."""
    if not batches:
        return {}
    pools, waiting = {pool.group.name: pool for pool in fleet.pools}, {batch.digest for batch in batches}
    misfits = {
        (name, digest): each
        for (name, digest), each in memory.misfits.items()
        if digest in waiting and name in pools and now < each.until and each.group == _description(pools[name].group)
    }
    earliest = min(batch.oldest for batch in batches)
    newest = [(p, host) for p in fleet.pools if (host := _newest(p)) and host.node.created >= earliest]
    if not newest:
        return misfits
    models = [model for pool, host in newest for model in (_emptied(host, snapshot, policy), pool.template)]
    trial = Trial(snapshot, models)
    rows = rows_of(range(trial.first_model, trial.first_model + len(models)))
    for batch in batches:
        shape = replace(on_one_host(batch.shape), storage=None)
        rooms = trial.room(shape, rows).reshape(-1, 2).tolist()
        for (pool, host), row, (real, promised) in zip(newest, rows[::2].tolist(), rooms, strict=True):
            key = pool.group.name, batch.digest
            if real:
                misfits.pop(key, None)
            elif promised and host.node.created >= batch.oldest and (reason := trial.refusal(shape, row)):
                until = now + policy.node_group_backoff_reset_timeout
                misfits[key] = Misfit(Why.UNHELPFUL(host.node.key, str(reason)), _description(pool.group), until)
    return misfits


def _newest(pool: Pool) -> Host | None:
    return max(pool.roll.typical, key=lambda host: host.node.created, default=None)


def _emptied(host: Host, snapshot: Snapshot, policy: Policy) -> Model:
    taints = tuple(taint for taint in host.node.taints if not is_passing(taint, policy))
    labels = FrozenMap(host.node.labels | {HOSTNAME: NEW_NODE})
    node = replace(host.node, taints=taints, labels=labels, cordoned=False)
    return Model(node, host.residents(), snapshot.devices.unnamed(host))


def _description(group: NodeGroup) -> NodeGroup:
    """Only what goes into its template."""
    fields = "zones", "labels", "taints", "resources", "revision"
    return NodeGroup(group.name, group.machines, Price(0), **{name: getattr(group, name) for name in fields})
