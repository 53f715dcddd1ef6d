"""The Cluster API provider on a real API server, under the roles of Cluster Autoscaler's chart."""

import itertools

import pytest

from tests.builders import GPU
from tests.rig import rbac
from tests.rig.machines import (
    BOUND,
    CAPACITY,
    CHART_RULES,
    DEPLOYMENT,
    GROUP,
    MACHINE,
    MARK,
    POOL,
    REVISION,
    SET,
    TEMPLATE_RULES,
    Machines,
    installed,
)
from trimtab.cli.flags.parse import parse
from trimtab.cli.flags.tables import COMMANDS
from trimtab.cli.wiring.cloud import connect_cloud
from trimtab.cli.wiring.clusterapi import check_writes
from trimtab.model.errors import BadInput, Forbidden, NotFound, Refused, TryLater, Unreachable
from trimtab.providers import check_provider

COVERED = {"clusterapi-cloud-config-authoritative"}
ACCOUNTS = {
    "chart": rbac.CLUSTER_RULES + CHART_RULES,
    "templates": rbac.CLUSTER_RULES + CHART_RULES + TEMPLATE_RULES,
    "scale": [
        {"apiGroups": [GROUP], "resources": ["*"], "verbs": ["get", "list"]},
        {"apiGroups": [GROUP], "resources": ["machines", "machinesets/scale"], "verbs": ["update"]},
    ],
    "management": CHART_RULES + TEMPLATE_RULES,
}
_numbers = itertools.count(1)


def both_versions(test):
    test.versions = ["v1beta2", "v1beta1"]
    return test


def pytest_generate_tests(metafunc):
    """So that the tests of one version run together, and its kinds are installed once."""
    metafunc.parametrize("version", getattr(metafunc.function, "versions", ["v1beta2"]), indirect=True)


@pytest.fixture(scope="module")
def version(request, servers):
    for name, rules in ACCOUNTS.items():
        rbac.create_account(servers.control_plane.kube, name, rules)
    with installed(servers.control_plane.kube, request.param):
        yield request.param
    servers.reset()


@pytest.fixture
def capi(servers, version):
    kube, namespace = servers.control_plane.kube, f"machines-{next(_numbers)}"
    kube.create("/api/v1/namespaces", {"metadata": {"name": namespace}})
    return Machines(kube, version, namespace)


@pytest.fixture
def kubeconfig(servers, tmp_path):
    plane = servers.control_plane
    return lambda account: plane.write_kubeconfig(tmp_path / account, rbac.request_token(plane.kube, 600, account))


@pytest.fixture
def connect(capi, kubeconfig):
    def provider(*flags, account="templates", rules=("",), before_write=lambda: None):
        flags += tuple(f"--node-group-auto-discovery=clusterapi:namespace={capi.namespace},{each}" for each in rules)
        flags = ("--cloud-provider=clusterapi", f"--kubeconfig={kubeconfig(account)}", *flags)
        return connect_cloud(parse(COMMANDS["run"], flags), before_write)

    return provider


def only(provider):
    [group] = provider.list_groups().groups
    return group


def running(provider):
    return [each.id for each in only(provider).instances if not each.leaving]


def grown(capi, replicas, **details):
    name = capi.add("cpu", replicas=replicas, **details)
    capi.sync()
    return name


def said(provider):
    return " ".join(map(str, provider.list_groups().oddities))


@both_versions
@pytest.mark.parametrize(("kind", "least"), [(DEPLOYMENT, 0), (SET, 1), (POOL, 0)])
def test_each_kind_keeps_the_rules_of_a_provider(capi, connect, kind, least):
    name = grown(capi, least, kind=kind, least=least, annotations={CAPACITY + "cpu": "4", CAPACITY + "memory": "8Gi"})
    check_provider(connect(account="chart"), name, wait=capi.sync)


@both_versions
def test_an_empty_group_is_described_by_its_infrastructure_template(capi, connect):
    status = {"capacity": {"cpu": "8", "memory": "32Gi", GPU: "2"}, "nodeInfo": {"architecture": "arm64"}}
    capi.add("gpu", status=status, annotations={CAPACITY + "cpu": "6"})
    [machine] = only(connect()).machines
    assert (machine.capacity["cpu"], machine.capacity["memory"]) == (6000, 32 << 30)
    assert (machine.labels["kubernetes.io/arch"], [each.count for each in machine.devices]) == ("arm64", [2])


@both_versions
def test_a_failed_machine_is_reported_and_it_alone_is_withdrawn(capi, connect):
    name, provider = grown(capi, 1), connect()
    good = running(provider)
    capi.failing.add("cpu")
    provider.resize(name, 1, 2)
    capi.sync()
    group = only(provider)
    assert (group.size, group.failure.code, group.failure.message) == (
        2,
        "InsufficientResources",
        "there is no host left",
    )

    provider.resize(name, 2, 1)
    capi.sync()
    assert (running(provider), only(provider).failure, capi.marked()) == (good, None, [])


def test_a_machine_that_never_launches_is_marked_before_it_is_withdrawn(capi, connect):
    name, provider = grown(capi, 1), connect()
    good = running(provider)
    capi.stalled.add("cpu")
    provider.resize(name, 1, 3)
    capi.sync()
    provider.resize(name, 3, 1)
    capi.sync()
    assert (running(provider), capi.sizes()) == (good, {"cpu": 1})


def test_rules_are_ored_and_their_parts_anded(capi, connect):
    capi.add("a", labels={"team": "ml"})
    capi.add("b", labels={"team": "ml"}, cluster="other")
    capi.add("c", labels={"team": "web"})
    capi.add("unscaled", labels={"team": "ml"}, most=0)
    capi.sync()

    def names(*rules):
        return [group.name.rpartition("/")[2] for group in connect(rules=rules).list_groups().groups]

    assert names("") == ["a", "b", "c"]
    assert names("clusterName=work,team=ml") == ["a"]
    assert names("clusterName=other", "team=web") == ["b", "c"]
    assert "no group that the rules match" in said(connect(rules=["team=none"]))
    assert {f"{DEPLOYMENT}/{capi.namespace}/a"} <= {group.name for group in connect(rules=()).list_groups().groups}


def test_an_odd_group_costs_only_itself(capi, connect):
    good, broken = capi.add("good"), capi.add("broken")
    paused = capi.add("paused", annotations={f"{GROUP}/paused": ""})
    capi.add("wordy", annotations={BOUND.format("max"): "ten"})
    capi.add("upside-down", least=6)
    capi.add("external", annotations={f"{GROUP}/replicas-managed-by": "someone"})
    provider = connect()
    provider.list_groups()
    capi.kube.patch(capi.path(DEPLOYMENT, "broken"), {"spec": {"template": {"spec": {"taints": "none"}}}})

    listing = provider.list_groups()
    assert {group.name: bool(group.cannot_shrink) for group in listing.groups} == {good: False, broken: True}
    assert {odd.subject.rpartition("/")[2] for odd in listing.oddities} == {
        *("broken", "paused", "wordy", "upside-down", "external")
    }
    with pytest.raises(Refused, match="paused"):
        provider.resize(paused, 0, 1)


def test_without_the_templates_a_group_is_sized_by_its_node_or_skipped(capi, connect):
    name, provider = capi.add("cpu"), connect(account="chart")
    assert (provider.list_groups().groups, "cannot list resource" in said(provider)) == ((), True)

    capi.kube.patch(capi.path(DEPLOYMENT, "cpu"), {"spec": {"replicas": 1}})
    capi.sync()
    provider.terminate(name, *running(provider))
    capi.sync()
    assert (only(provider).size, only(provider).machines[0].capacity["cpu"]) == (0, 4000)
    assert "after a restart it could not grow from zero" in said(provider)


def test_a_pool_without_machines_grows_and_never_shrinks(capi, connect):
    capi.bare.add("cpu")
    name, provider = capi.add("cpu", kind=POOL), connect()
    provider.resize(name, 0, 2)
    capi.sync()
    provider.resize(name, 2, 3)

    group = only(provider)
    assert ("cannot be told which node goes" in group.cannot_shrink, group.min_size) == (True, 3)
    for shrink in (lambda: provider.terminate(name, group.instances[0].id), lambda: provider.resize(name, 3, 2)):
        with pytest.raises(Refused, match="cannot be told"):
            shrink()
    assert capi.sizes() == {"cpu": 3}


def test_nothing_goes_during_a_rollout(capi, connect):
    name, provider = grown(capi, 2), connect()
    capi.annotate(name, {REVISION: "2"})
    group = only(provider)
    assert ("rolling out" in group.cannot_shrink, [each.outdated for each in group.instances]) == (True, [True, True])
    with pytest.raises(Refused, match="rolling out"):
        provider.terminate(name, group.instances[0].id)
    assert (capi.sizes(), capi.marked()) == ({"cpu": 2}, [])


def test_a_mark_left_by_a_crash_does_not_cost_a_busy_node(capi, connect):
    name, provider = grown(capi, 2), connect()
    busy, idle = running(provider)
    capi.annotate(busy, {MARK: "trimtab"})
    assert running(provider) == [busy, idle]
    provider.terminate(name, idle)
    capi.sync()
    assert (running(provider), capi.marked()) == ([busy], [])


def test_someone_elses_mark_stops_a_shrinking_and_stays(capi, connect):
    name, provider = grown(capi, 2), connect()
    busy, idle = running(provider)
    capi.annotate(busy, {MARK: ""})
    assert busy in only(provider).cannot_shrink
    with pytest.raises(Refused, match="would go first"):
        provider.terminate(name, idle)
    assert (capi.sizes(), capi.marked()) == ({"cpu": 2}, [busy])


def test_terminations_may_follow_each_other_before_cluster_api_has_acted(capi, connect):
    name, provider = grown(capi, 3), connect()
    kept, *doomed = running(provider)
    for each in (*doomed, *doomed):
        provider.terminate(name, each)
    assert (running(provider), capi.sizes()) == ([kept], {"cpu": 1})
    capi.hold_deletions = True
    capi.sync()
    assert [each.leaving for each in only(provider).instances] == [False, True, True]


def test_no_machine_is_marked_while_another_is_being_replaced(capi, connect):
    name, provider = grown(capi, 2), connect()
    sick, idle = running(provider)
    capi.kube.delete(capi.path(MACHINE, sick.rpartition("/")[2]))
    assert only(provider).cannot_shrink
    with pytest.raises(TryLater, match="1 Machines for 2 replicas"):
        provider.terminate(name, idle)
    assert (capi.sizes(), capi.marked()) == ({"cpu": 2}, [])


def before_write(number, action):
    """The guard asks once before the provider's first write."""
    writes = itertools.count()
    return lambda: next(writes) == number and action()


def test_the_mark_comes_off_if_the_group_was_resized_meanwhile(capi, connect):
    name = grown(capi, 2)
    meddle = before_write(2, lambda: capi.kube.patch(capi.path(DEPLOYMENT, "cpu"), {"spec": {"replicas": 4}}))
    provider = connect(before_write=meddle)
    with pytest.raises(TryLater, match="resized to 4"):
        provider.terminate(name, running(provider)[1])
    assert (capi.sizes(), capi.marked()) == ({"cpu": 4}, [])


def test_the_mark_stays_if_the_replicas_may_have_been_lowered(capi, connect):
    def lose_the_answer():
        raise Unreachable("no answer")

    name, provider = grown(capi, 2), connect(before_write=before_write(2, lose_the_answer))
    idle = running(provider)[1]
    with pytest.raises(Unreachable):
        provider.terminate(name, idle)
    assert capi.marked() == [idle]


def test_a_status_that_changes_under_a_write_does_not_stop_it(capi, connect):
    name = capi.add("cpu")
    meddle = before_write(1, lambda: capi.kube.patch(capi.path(DEPLOYMENT, "cpu"), {"status": {"phase": "Running"}}))
    connect(before_write=meddle).resize(name, 0, 2)
    assert capi.sizes() == {"cpu": 2}


def test_at_the_minimum_a_machine_is_replaced_only_with_the_right_to_delete(capi, connect, servers):
    name, provider = grown(capi, 1, least=1), connect()
    [broken] = running(provider)
    with pytest.raises(Forbidden, match='cannot delete resource "machines"'):
        provider.terminate(name, broken, force=True)
    connect(f"--cloud-config={servers.control_plane.admin_kubeconfig}").terminate(name, broken, force=True)
    capi.sync()
    capi.sync()
    [new] = running(provider)
    assert new != broken


SPELLINGS = {
    "by the last segment": ({"providerID": "rig:///{}"}, {}),
    "by the node's annotations": ({"providerID": "other"}, {f"{GROUP}/machine": "{}"}),
    "by its name, with no provider id": ({"providerID": None}, {}),
}


@pytest.mark.parametrize(("spec", "annotations"), SPELLINGS.values(), ids=list(SPELLINGS))
def test_a_machine_is_matched_with_its_node(capi, connect, spec, annotations):
    grown(capi, 1)
    name = running(connect())[0].rpartition("/")[2]
    capi.kube.patch(capi.path(MACHINE, name), {"spec": {k: v and v.format(name) for k, v in spec.items()}})
    annotations = {k: v.format(name) for k, v in annotations.items()} | {f"{GROUP}/cluster-namespace": capi.namespace}
    capi.kube.patch(f"/api/v1/nodes/{name}", {"metadata": {"annotations": annotations}})
    assert [each.provider_id for each in only(connect()).instances] == [f"rig://rack/{name}"]


def test_the_groups_of_another_workload_cluster_are_not_touched(capi, connect):
    ours, theirs = grown(capi, 1), capi.add("theirs", replicas=1, cluster="other")
    capi.sync()
    [machine] = capi.kube.list(capi.path(MACHINE), labelSelector="group=theirs")
    capi.kube.delete(f"/api/v1/nodes/{machine['metadata']['name']}")
    provider = connect()
    assert (only(provider).name, "is in the workload cluster" in said(provider)) == (ours, True)
    with pytest.raises(TryLater):
        provider.terminate(theirs, f"{MACHINE}/{capi.namespace}/{machine['metadata']['name']}")


def test_a_cluster_that_has_lost_its_only_node_is_still_ours(capi, connect):
    grown(capi, 1)
    provider = connect()
    capi.kube.delete(f"/api/v1/nodes/{running(provider)[0].rpartition('/')[2]}")
    capi.stalled.add("cpu")
    provider.resize(only(provider).name, 1, 2)
    capi.sync()
    assert provider.list_groups().unread == ()


@pytest.mark.parametrize(("account", "lacks"), [("chart", 0), ("scale", 0), (rbac.ACCOUNT, 3)])
def test_doctor_takes_either_right_to_resize_a_machine_set(capi, connect, kubeconfig, account, lacks):
    capi.add("cpu", kind=SET)
    listing = connect().list_groups()
    options = parse(COMMANDS["run"], [f"--cloud-config={kubeconfig(account)}"])
    assert len(list(check_writes(options, listing))) == lacks


def test_the_management_cluster_has_a_kubeconfig_of_its_own(capi, connect, kubeconfig, monkeypatch):
    name, workload = grown(capi, 1), {"account": rbac.ACCOUNT}
    with pytest.raises(Forbidden, match="machines"):
        connect(**workload).list_groups()
    assert only(connect(f"--cloud-config={kubeconfig('management')}", **workload)).name == name
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig("management")))
    assert only(connect("--clusterapi-cloud-config-authoritative", **workload)).name == name
    with pytest.raises(BadInput, match="check --cloud-config"):
        connect("--cloud-config=absent")


@pytest.mark.parametrize(("variable", "value"), [("CAPI_GROUP", "machine.example.com"), ("CAPI_VERSION", "v1beta1")])
def test_a_server_without_that_api_is_an_error_and_not_an_empty_listing(connect, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(NotFound, match=f"serves no Machines of .*{value}"):
        connect().list_groups()
