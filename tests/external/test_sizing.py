"""Writes to a provider's server. They are relative, so each must be sent once, and only when it is still right."""

from functools import partial

import pytest
from grpc import StatusCode
from msgspec.structs import replace

from tests.builders import node
from tests.external.servers import CREATING, RUNNING, Group
from trimtab.cloud.conformance import check_provider
from trimtab.model.errors import Refused, TryLater, Unreachable
from trimtab.model.protocols import read_only

GROW, SHRINK, DELETE = "NodeGroupIncreaseSize", "NodeGroupDecreaseTargetSize", "NodeGroupDeleteNodes"
FIRST = "metal://a-1"
FAILED = {1: CREATING, 2: {1: "OutOfStock", 3: 1}}
WHY_NO_NODE = "k8s.io/cluster-autoscaler/fake-node-reason"


def writes(made):
    return [method for method, _ in made.server.calls if method in (GROW, SHRINK, DELETE, "Cleanup")]


@pytest.mark.parametrize("least", [0, 1])
def test_it_keeps_the_rules_of_a_provider(link, least):
    check_provider(link(a=Group(least=least, size=least), b=Group(size=1)).provider, "a", wait=lambda: None)


def test_a_node_is_deleted_with_all_that_a_server_may_know_it_by(link):
    made = link(a=Group(size=1))
    made.nodes[FIRST] = node("worker", labels={"rack": "7"}), {"vm": "104"}
    made.provider.terminate("a", FIRST)
    [sent] = made.server.requests(DELETE)[0].all(1)
    assert (sent.text(1), sent.text(2), sent.texts(3)["rack"], sent.texts(4)) == (FIRST, "worker", "7", {"vm": "104"})


def test_an_instance_that_never_joined_is_named_as_cluster_autoscaler_names_it(link):
    made = link(a=Group(size=1))
    made.provider.terminate("a", FIRST)
    [sent] = made.server.requests(DELETE)[0].all(1)
    assert (sent.text(1), sent.text(2), sent.texts(4)) == (FIRST, FIRST, {WHY_NO_NODE: "unregistered"})


def test_a_node_that_the_server_disowns_stays(link):
    made = link(a=Group(size=1))
    made.server.instead["NodeGroupForNode"] = {1: {}}
    with pytest.raises(Refused, match="not in it"):
        made.provider.terminate("a", FIRST)
    assert writes(made) == []


@pytest.mark.parametrize("answer", [None, StatusCode.DEADLINE_EXCEEDED])
def test_an_instance_that_lingers_with_no_state_is_not_deleted_twice(link, answer):
    made = link(a=Group(size=2))

    def slowly(_):
        made.server.groups["a"].size -= 1
        return answer

    made.server.instead[DELETE] = slowly
    if answer:
        with pytest.raises(Unreachable):
            made.provider.terminate("a", FIRST)
    else:
        made.provider.terminate("a", FIRST)
    made.provider.terminate("a", FIRST)
    assert (made.group().size, [each.leaving for each in made.group().instances]) == (1, [True, False])
    made.now += 900
    assert not any(each.leaving for each in made.group().instances)


def test_failed_instances_are_deleted_and_the_rest_withdrawn(link):
    made = link(a=Group(size=4, instances={"up": {1: RUNNING}, "bad": FAILED}, launches=False))
    made.provider.resize("a", 4, 1)
    assert (made.server.groups["a"].size, list(made.server.groups["a"].instances)) == (1, ["up"])
    assert made.server.requests(DELETE)[0][1].texts(4) == {WHY_NO_NODE: "create-error"}
    assert made.group().failure is None


def test_a_failed_instance_that_became_a_node_is_not_deleted_undrained(link):
    made = link(a=Group(size=1, instances={"bad": FAILED}))
    made.nodes["bad"] = node("n"), {}
    with pytest.raises(TryLater):
        made.provider.resize("a", 1, 0)
    assert writes(made) == []


@pytest.mark.parametrize("instances", [{}, {"METAL://7": {1: RUNNING}}], ids=["left out", "spelled in another way"])
def test_a_busy_node_that_the_server_does_not_list_is_not_taken_for_one_that_never_came(link, instances):
    made = link(a=Group(size=1, instances=instances, launches=False))
    made.nodes["metal://7"], made.server.instead["NodeGroupForNode"] = (node("busy"), {}), {1: {1: "a"}}
    provider = made.provider
    give_up = partial(provider.terminate, "a", *instances) if instances else partial(provider.resize, "a", 1, 0)
    with pytest.raises(Refused, match="puts node busy in group a, yet omits it"):
        give_up()
    assert writes(made) == []

    made.nodes["metal://7"] = replace(node("dead"), ready=False), {}
    give_up()
    assert made.server.groups["a"].size == 0


def test_nodes_of_no_group_or_of_another_do_not_stop_a_withdrawal(link):
    made = link(a=Group(size=1, launches=False), b=Group(size=1))
    made.nodes |= {name: (node(name), {}) for name in ("control-plane", *made.server.groups["b"].instances)}
    made.provider.list_groups()
    made.provider.resize("a", 1, 0)
    assert [each[1].text(1) for each in made.server.requests("NodeGroupForNode")] == ["control-plane"]


@pytest.mark.parametrize("takes_effect", [True, False])
def test_a_purchase_that_timed_out_is_not_repeated_while_the_server_may_be_at_it(link, takes_effect):
    made = link(a=Group())
    made.server.instead[GROW] = StatusCode.DEADLINE_EXCEEDED
    with pytest.raises(Unreachable):
        made.provider.resize("a", 0, 2)
    made.now += 299
    assert "may still be under way" in dict(made.provider.list_groups().unread)["a"]
    with pytest.raises(TryLater):
        made.provider.resize("a", 0, 2)
    assert writes(made) == [GROW]

    made.server.groups["a"].size, made.now = (2, made.now) if takes_effect else (0, made.now + 1)
    assert made.group().size == 2 * takes_effect


def test_a_deletion_that_takes_effect_after_its_deadline_leaves_its_instance_leaving(link):
    made = link(a=Group(size=2))
    made.server.instead[DELETE] = StatusCode.DEADLINE_EXCEEDED
    with pytest.raises(Unreachable):
        made.provider.terminate("a", FIRST)
    made.server.groups["a"].size = 1
    assert [each.leaving for each in made.group().instances] == [True, False]


def test_bounds_are_read_afresh(link):
    made = link(a=Group(size=1))
    made.group()
    made.server.groups["a"].least = made.server.groups["a"].most = 1
    with pytest.raises(Refused):
        made.provider.resize("a", 1, 2)
    with pytest.raises(Refused):
        made.provider.terminate("a", FIRST)
    assert writes(made) == []
    made.provider.terminate("a", FIRST, force=True)
    assert writes(made) == [DELETE]


ERRORS = {
    "refused": (StatusCode.UNKNOWN, 0, Refused),
    "half done": (StatusCode.UNKNOWN, 1, Unreachable),
    "timed out": (StatusCode.DEADLINE_EXCEEDED, 0, Unreachable),
    "cut off": (StatusCode.UNAVAILABLE, 0, Unreachable),
}


@pytest.mark.parametrize(("code", "added", "raised"), ERRORS.values(), ids=list(ERRORS))
def test_a_failed_write_says_whether_it_may_have_taken_effect(link, code, added, raised):
    made = link(a=Group())

    def fail(_):
        made.server.groups["a"].size += added
        return code

    made.server.instead[GROW] = fail
    with pytest.raises(raised):
        made.provider.resize("a", 0, 2)
    assert writes(made) == [GROW]


def test_nothing_is_written_after_a_failed_read(link):
    made = link(a=Group(size=1))
    made.server.instead["NodeGroupNodes"] = StatusCode.UNAVAILABLE
    with pytest.raises(TryLater):
        made.provider.resize("a", 1, 0)
    with pytest.raises(TryLater):
        made.provider.terminate("a", FIRST)
    assert writes(made) == []


def test_only_the_leader_writes_or_cleans_up(link):
    standby, leader = link(a=Group(size=1), before_write=read_only), link(a=Group())
    with pytest.raises(Refused):
        standby.provider.resize("a", 1, 2)
    with pytest.raises(Refused):
        standby.provider.terminate("a", FIRST)
    standby.provider.close()
    leader.provider.close()
    assert (writes(standby), writes(leader)) == ([], ["Cleanup"])
