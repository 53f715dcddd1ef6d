"""However changes arrive, the store ends as if it had been built from the final objects alone."""

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.builders import GPU, NOW, ZONE, apart, budget, daemon_set, decode, group, node, pod, spread, together
from trimtab.accelerators.vendors import bundled_vendors
from trimtab.fit.labels import Label
from trimtab.kube.cel.evaluate import matches
from trimtab.model.group import Listing
from trimtab.model.memory import Memory
from trimtab.model.objects import KINDS, Drop, Put, Replace
from trimtab.model.policy import Policy
from trimtab.plan.planner import plan
from trimtab.report.plan.document import plan_document
from trimtab.state.store import Store

NODES = ["n0", "n1", "n2", "n3"]
GROUPS = (group("m5.xlarge", members=NODES[:2]), group("g5.xlarge", members=NODES[2:]))
node_names = st.sampled_from(NODES)
teams = st.sampled_from([{}, {"team": "a"}, {"team": "b"}])

TERM = {"topologyKey": ZONE, "labelSelector": {}, "namespaceSelector": {"matchLabels": {"team": "a"}}}
BY_NAMESPACE = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [TERM]}}

any_pod = st.builds(
    replace,
    st.builds(
        pod,
        st.sampled_from([f"p{number}" for number in range(8)]),
        st.sampled_from([{"cpu": "500m"}, {"cpu": "3"}, {"memory": "9Gi"}, {GPU: "1"}]),
        on=st.just("") | node_names,
        labels=teams,
        nodeSelector=teams,
        affinity=st.sampled_from([None, None, apart(team="a"), together(team="b"), BY_NAMESPACE]),
        topologySpreadConstraints=st.sampled_from([[], [], spread(team="a")]),
        volumes=st.sampled_from([[], [], [], [{"name": "v", "persistentVolumeClaim": {"claimName": "c"}}]]),
        priority=st.sampled_from([0, 0, 5, -20]),
        owner=st.sampled_from(["ReplicaSet", "ReplicaSet", "DaemonSet"]),
    ),
    finished=st.sampled_from([False, False, False, True]),
    nominated=st.sampled_from(["", "", "", "n1"]),
    deleted=st.sampled_from([None, None, None, NOW]),
)
any_node = st.builds(
    node,
    node_names,
    st.sampled_from(["m5.xlarge", "g5.xlarge"]),
    labels=teams,
    ready=st.booleans(),
    devices=st.booleans(),
    age=st.sampled_from([30, 3600]),
    taints=st.sampled_from([[], [], [{"key": "k", "effect": "NoSchedule"}]]),
)
any_object = st.one_of(
    any_pod,
    any_pod,
    any_node,
    teams.map(lambda labels: decode("Namespace", {"metadata": {"name": "ns", "labels": labels}})),
    st.builds(budget, st.sampled_from("xy"), st.integers(0, 2), team=st.sampled_from("ab")),
    st.builds(daemon_set, st.sampled_from("xy"), st.sampled_from([{"cpu": "1"}, {"memory": "1Gi"}])),
)


def relist(kind, objects):
    return Replace(kind, list({each.key: each for each in objects if type(each) is kind}.values()))


any_change = st.one_of(
    st.builds(Put, any_object),
    st.builds(Put, any_object),
    any_object.map(lambda each: Drop(type(each), each.key)),
    st.builds(relist, st.sampled_from(KINDS[:5]), st.lists(any_object, max_size=6)),
)


def fresh_store():
    store = Store(Policy(), bundled_vendors(), matches)
    store.cloud = Listing(GROUPS)
    return store


def everything(store):
    snapshot = store.snapshot()
    table, team = snapshot.nodes, snapshot.nodes.coded(Label("team"))
    return {
        "hosts": [
            (host.node, host.pods, +host.requested, host.workloads, host.nominated, host.expendable)
            for host in table.hosts
        ],
        "marks": snapshot.census.where,
        "claims": snapshot.volumes.users,
        "rows": table.rows,
        "free": [table.free(resource).tolist() for resource in ("cpu", "memory", "pods", GPU)],
        "team": [list(team.codes)[code] for code in team.data],
        "pending": {shape: dict(pods) for shape, pods in snapshot.pending.items()},
        "others": (snapshot.daemon_sets, snapshot.budgets),
        "plan": plan_document(plan(snapshot, Memory(timers_run_out=True), Policy(), NOW).plan, [], {}),
    }


@settings(max_examples=150)
@given(st.lists(st.lists(any_change, min_size=2, max_size=10), min_size=2, max_size=6), st.randoms())
def test_the_store_equals_one_rebuilt_from_nothing(rounds, dice):
    store, truth = fresh_store(), {}
    for changes in rounds:
        for change in changes:
            store.apply(change)
            match change:
                case Put(new):
                    truth[type(new), new.key] = new
                case Drop(kind, key):
                    truth.pop((kind, key), None)
                case Replace(kind, objects):
                    truth = {key: each for key, each in truth.items() if key[0] is not kind}
                    truth |= {(kind, each.key): each for each in objects}
        rebuilt = fresh_store()
        rebuilt.put(dice.sample(list(truth.values()), len(truth)))
        assert everything(store) == everything(rebuilt)


def test_a_column_does_not_hoard_the_values_of_departed_nodes():
    store = fresh_store()
    for number in range(300):
        store.apply(Replace(type(node("n")), [node(f"n{number}")]))
        column = store.snapshot().nodes.coded(Label("kubernetes.io/hostname"))
    assert len(column.codes) < 100
