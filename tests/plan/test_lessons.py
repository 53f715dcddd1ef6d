"""What a group's nodes teach, what they must not, and how long it holds."""

import pytest
from msgspec.structs import replace

from tests.builders import GPU, HOUR, NOW, TAG, ZONE, bought, daemon_set, decision, group, node, pod, pods, store_of
from tests.plan.test_resource_claims import CLASS, DRIVER, KIND, claimants, dra_node
from trimtab.kube.status_map.lessons import decode_lessons, encode_lessons
from trimtab.model.frozen import FrozenMap
from trimtab.model.group import Instance, Interruption, Listing
from trimtab.model.memory import Memory
from trimtab.model.pod import Role
from trimtab.model.policy import Policy
from trimtab.plan.nodes.fleet import survey

SHARED = {GPU: "4"}
MAINTENANCE = [{"key": "maintenance", "effect": "NoSchedule"}]
REMOVAL = [{"key": "ToBeDeletedByClusterAutoscaler", "effect": "NoSchedule"}]


def taught(groups, *objects, **settings):
    """The memory that the next process starts with."""
    lessons = decision(groups, *objects, **settings).memory.lessons
    return Memory(timers_run_out=True, lessons=decode_lessons(encode_lessons(lessons)))


def buys(groups, memory, *objects, **settings):
    return bought(decision(groups, *objects, memory=memory, **settings).plan)


def gpu(**fields):
    return [group("g", "g4dn.2xlarge", **fields)]


def cpu(**fields):
    return [group("g", "m5.xlarge", **fields)]


def test_time_slicing_is_remembered_at_zero():
    memory = taught(gpu(members="n"), node("n", "g4dn.2xlarge", offers=SHARED))
    assert buys(gpu(), memory, pods(8, {GPU: 1})) == {"g": 2}


def test_a_new_revision_drops_the_lesson():
    memory = taught(gpu(members="n", revision="1"), node("n", "g4dn.2xlarge", offers=SHARED))
    assert buys(gpu(revision="1"), memory, pods(8, {GPU: 1})) == {"g": 2}
    assert buys(gpu(revision=""), memory, pods(8, {GPU: 1})) == {"g": 2}
    assert buys(gpu(revision="2"), memory, pods(8, {GPU: 1})) == {"g": 8}


def test_a_listing_that_leaves_a_group_out_does_not_cost_its_lessons():
    assert [name for name, _ in taught([group("m5.large")], memory=taught(cpu(members="n"), node("n"))).lessons] == [
        "g"
    ]


def test_a_tag_beats_a_lesson():
    memory = taught(gpu(members="n"), node("n", "g4dn.2xlarge", offers=SHARED))
    assert buys(gpu(tags={f"{TAG}resources/{GPU}": "2"}), memory, pods(8, {GPU: 1})) == {"g": 4}


def test_a_quiet_cluster_has_nothing_new_to_store():
    first = decision(cpu(members="n"), node("n")).memory
    assert decision(cpu(members="n"), node("n"), memory=first, now=NOW + HOUR).memory.lessons == first.lessons != {}


def shared_node(**details):
    return node("n", "g4dn.2xlarge", **{"offers": SHARED} | details)


NO_TEACHERS = {
    "just ready": (shared_node(age=30), {}),
    "not ready": (shared_node(ready=False), {}),
    "cordoned": (shared_node(unschedulable=True), {}),
    "draining": (shared_node(taints=REMOVAL), {}),
    "devices gone": (shared_node(offers={GPU: "0"}), {}),
    "a device unhealthy": (replace(shared_node(), capacity=FrozenMap({GPU: 8})), {}),
    "being partitioned": (shared_node(labels={"nvidia.com/mig.config.state": "pending"}), {}),
    "outdated": (shared_node(), {"outdated": True}),
    "interrupted": (shared_node(), {"interruption": Interruption("advice")}),
}


@pytest.mark.parametrize(("unfit", "state"), NO_TEACHERS.values(), ids=list(NO_TEACHERS))
def test_a_node_in_trouble_teaches_nothing(unfit, state):
    assert taught(gpu(size=1, instances=(Instance("n", "id:n", **state),)), unfit).lessons == {}


def test_a_plugin_that_no_vendor_row_knows_may_crash_without_being_forgotten():
    widget = "example.com/widget"
    memory = taught(cpu(members="n"), node("n", offers={widget: "1"}))
    memory = taught(cpu(members="n"), node("n", offers={widget: "0"}), memory=memory)
    assert buys(cpu(), memory, pod("p", {widget: 1})) == {"g": 1}


def test_a_node_whose_plugin_never_came_up_does_not_unteach_what_its_fellows_have():
    efa = "vpc.amazonaws.com/efa"
    memory = taught(cpu(members="no"), node("n", age=2000), node("o", offers={efa: "1"}))
    assert buys(cpu(), memory, pod("p", {efa: 1})) == {"g": 1}


def test_slices_outlive_their_node():
    memory = taught([group(KIND, members="n")], dra_node("n"))
    pending = claimants("uvwxyz", where=f"device.attributes['{DRIVER}'].learned")
    assert buys([group(KIND)], memory, CLASS, pending) == {KIND: 2}


def test_a_driver_that_has_lost_a_device_teaches_nothing():
    assert taught([group(KIND, members="n")], dra_node("n", 3)).lessons == {}


def test_a_taint_that_the_groups_nodes_are_born_with_is_learned():
    assert buys(cpu(), taught(cpu(members="n"), node("n", taints=MAINTENANCE)), pod("p")) == {}


def test_a_taint_put_on_the_last_node_by_hand_is_not():
    memory = taught(cpu(members="n"), node("n", taints=MAINTENANCE), memory=taught(cpu(members="n"), node("n")))
    assert buys(cpu(), memory, pod("p")) == {"g": 1}


def test_a_taint_or_a_label_on_one_node_of_several_is_not():
    memory = taught(cpu(members="no"), node("n", taints=MAINTENANCE, labels={"pet": "yes"}, age=2000), node("o"))
    assert buys(cpu(), memory, pod("p")) == {"g": 1}
    assert buys(cpu(), memory, pod("p", nodeSelector={"pet": "yes"})) == {}


def test_a_label_taken_off_the_newest_node_is_outvoted():
    team = {"team": "ml"}
    memory = taught(cpu(members="nop"), node("n", age=2000), node("o", labels=team), node("p", labels=team))
    assert buys(cpu(), memory, pod("p", nodeSelector=team)) == {"g": 1}


@pytest.mark.parametrize("own", [{"alpha.eksctl.io/instance-id": "i-1"}, {"example.com/host": "n"}])
def test_no_node_is_bought_for_a_label_that_names_another(own):
    assert buys(cpu(), taught(cpu(members="n"), node("n", labels=own)), pod("p", nodeSelector=own)) == {}


@pytest.mark.parametrize("zonal", [{ZONE: "us-east-1a"}, {"topology.k8s.aws/zone-id": "z1"}, {"eni": "us-east-1a"}])
@pytest.mark.parametrize(("zones", "nodes"), [("a", {"g": 1}), ("ab", {})])
def test_a_zones_labels_hold_only_for_a_group_of_one_zone(zonal, zones, nodes):
    memory = taught(cpu(members="n", zones=zones), node("n", labels=zonal))
    assert buys(cpu(zones=zones), memory, pod("p", nodeSelector=zonal)) == nodes


def test_a_static_pod_still_takes_room_at_zero():
    memory = taught(cpu(members="n"), node("n"), replace(pod("proxy", {"cpu": 1}, on="n", owner=""), role=Role.MIRROR))
    assert buys(cpu(), memory, pods(2, {"cpu": 1.5})) == {"g": 2}


def test_a_daemon_set_deleted_at_zero_takes_none():
    memory = taught(cpu(members="n"), node("n"), pod("agent", {"cpu": 1}, on="n", owner="DaemonSet"))
    assert buys(cpu(), memory, pods(2, {"cpu": 1.5})) == {"g": 1}


def test_a_daemon_that_admission_has_enlarged_corrects_the_template_once_a_purchase_fails():
    declared, waiting = daemon_set("owner", {"cpu": 0.1}), pod("p", {"cpu": 3})
    cluster = node("n"), pod("agent", {"cpu": 2}, on="n", owner="DaemonSet"), declared, waiting
    memory = taught(cpu(members="n"), *cluster, memory=decision(cpu(members="n"), *cluster).memory)
    assert buys(cpu(), memory, declared, waiting) == {}


def test_each_type_of_a_mixed_group_has_its_own_lesson():
    kinds, team = "g5.xlarge g6.xlarge", {"team": "ml"}
    first = node("n", "g5.xlarge", offers=SHARED, labels=team)
    memory = taught([group("g", kinds, members="n")], first)
    assert buys([group("g", kinds)], memory, pods(4, {GPU: 1}, nodeSelector=team)) == {"g": 4}
    memory = taught([group("g", kinds, members="o")], node("o", "g6.xlarge", offers=SHARED, labels=team), memory=memory)
    assert buys([group("g", kinds)], memory, pods(4, {GPU: 1}, nodeSelector=team)) == {"g": 1}


def test_an_outdated_node_that_will_not_take_a_pod_says_nothing_against_the_next():
    groups = cpu(size=1, instances=(Instance("n", "id:n", outdated=True),), labels=FrozenMap({"team": "ml"}))
    assert buys(groups, None, node("n"), pod("p", nodeSelector={"team": "ml"})) == {"g": 1}


def test_each_value_knows_its_source():
    def sources(groups, memory, *objects):
        store = store_of(*objects)
        store.cloud = Listing(tuple(groups))
        found = survey(store.snapshot(), memory, Policy(), NOW).pools[0].sources
        return found["cpu"], found["memory"]

    tags = {f"{TAG}resources/memory": "1Gi"}
    assert sources(cpu(tags=tags), Memory()) == ("catalog", "tag")
    assert sources(cpu(members="n"), Memory(), node("n")) == ("live node", "live node")
    assert sources(cpu(tags=tags), taught(cpu(members="n"), node("n"))) == ("learned", "tag")


def after_a_new_revision(kind):
    return [group("g", kind, size=1, instances=(Instance("n", "id:n", outdated=True),), revision="2")]


@pytest.mark.parametrize("kind", ["m5.xlarge", "m6i.xlarge"])
def test_outdated_nodes_lend_their_labels_and_taints_until_they_are_gone(kind):
    old = node("n", labels={"team": "ml"}, taints=MAINTENANCE), pod("busy", {"cpu": 3}, on="n")
    welcome = pod("p", {"cpu": 3}, nodeSelector={"team": "ml"}, tolerations=[{"operator": "Exists"}])
    assert buys(after_a_new_revision(kind), None, *old, welcome) == {"g": 1}
    assert buys(after_a_new_revision(kind), None, *old, pod("p", {"cpu": 3})) == {}
    assert buys([group("g", kind, revision="2")], taught(after_a_new_revision(kind), *old), pod("p")) == {"g": 1}


def test_outdated_nodes_do_not_hide_the_larger_disk_of_the_next():
    old = node("n", offers={"ephemeral-storage": "5Gi"})
    assert buys(after_a_new_revision("m5.xlarge"), None, old, pod("p", {"ephemeral-storage": "10Gi"})) == {"g": 1}


def test_a_node_shows_time_slicing_from_its_first_second_but_not_yet_its_taints():
    fresh = replace(shared_node(taints=MAINTENANCE), created=NOW - 50, ready_since=NOW - 5)
    later = [replace(each, created=NOW - 40) for each in pods(8, {GPU: 1})]
    first = decision(gpu(members="n"), fresh, later)
    assert bought(first.plan) == {"g": 2}
    assert buys(gpu(), Memory(timers_run_out=True, lessons=first.memory.lessons), later) == {"g": 8}
