"""Purchases that did not help.

A node that joined while a pod waited, and would not take it even if empty, shows that its group's template
promises too much. Buying more would go on up to the group's maximum, or for ever as each is removed again.
"""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from trimtab.fit.board import rows_of
from trimtab.fit.trial import Trial
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import NodeGroup, Price
from trimtab.model.memory import Memory, Misfit
from trimtab.model.node import HOSTNAME, NEW_NODE
from trimtab.model.plan import Health
from trimtab.model.pod import Role
from trimtab.model.policy import Policy
from trimtab.model.reasons import Why
from trimtab.plan.backlog import Batch
from trimtab.plan.coupling import on_one_host
from trimtab.plan.fleet import Fleet, Pool
from trimtab.plan.health import is_passing
from trimtab.state.host import Host, Model
from trimtab.state.snapshot import Snapshot


def find_misfits(
    snapshot: Snapshot, fleet: Fleet, batches: Sequence[Batch], memory: Memory, policy: Policy, now: float
) -> Mapping[tuple[str, str], Misfit]:
    """By group and shape digest. A verdict outlives its node while the pod waits and the group is unchanged."""
    pools, waiting = {pool.group.name: pool for pool in fleet.pools}, {batch.digest for batch in batches}
    misfits = {
        (name, digest): each
        for (name, digest), each in memory.misfits.items()
        if digest in waiting and name in pools and now < each.until and each.group == _description(pools[name].group)
    }
    earliest = min((batch.oldest for batch in batches), default=now)
    newest = [(pool, host) for pool in fleet.pools if (host := _newest(pool)) and host.node.created >= earliest]
    if not (newest and batches):
        return misfits
    trial = Trial(snapshot, [_emptied(host, snapshot, policy) for _, host in newest])
    rows = rows_of(range(trial.first_model, trial.first_model + len(newest)))
    for batch in batches:
        shape = replace(on_one_host(batch.shape), storage=None)
        for (pool, host), row, room in zip(newest, rows.tolist(), trial.room(shape, rows), strict=True):
            key = pool.group.name, batch.digest
            if room:
                misfits.pop(key, None)
            elif host.node.created >= batch.oldest and (reason := trial.refusal(shape, row)):
                # A node's size is settled, but a label or a taint may have been one node's accident.
                until = float("inf") if reason.why is Why.SHORTFALL else now + policy.node_group_backoff_reset_timeout
                misfits[key] = Misfit(Why.UNHELPFUL(host.node.key, str(reason)), _description(pool.group), until)
    return misfits


def _newest(pool: Pool) -> Host | None:
    hosts = [m.host for m in pool.members if m.health is Health.READY and not m.host.node.marked_for_removal]
    return max((host for host in hosts if not host.node.cordoned), key=lambda host: host.node.created, default=None)


def _emptied(host: Host, snapshot: Snapshot, policy: Policy) -> Model:
    daemons = [pod for pod in host.sorted_pods() if pod.role is not Role.WORKLOAD and pod.deleted is None]
    taints = tuple(taint for taint in host.node.taints if not is_passing(taint, policy))
    node = replace(host.node, taints=taints, labels=FrozenMap(host.node.labels | {HOSTNAME: NEW_NODE}))
    return Model(node, daemons, snapshot.devices.unnamed(host))


def _description(group: NodeGroup) -> NodeGroup:
    return replace(group, price=Price(0), min_size=0, max_size=0, size=0, instances=())
