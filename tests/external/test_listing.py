"""What is read from a provider's server, and what becomes of a group when the server lets us down."""

import threading

import pytest
from grpc import StatusCode

from tests.builders import GPU, NOW, node
from tests.external import protobuf
from tests.external.servers import CREATING, DELETING, HANG, RUNNING, Group
from tests.rig.waiting import wait_for
from trimtab.cloud.grpc.channel import TimedOut
from trimtab.cloud.grpc.parallel import ParallelReader
from trimtab.model.errors import TrimtabError
from trimtab.model.group import Instance, LaunchFailure, Price
from trimtab.model.node import ARCH, HOSTNAME, INSTANCE_TYPE, OLDER_LABELS, ZONE
from trimtab.model.quantity import GIB
from trimtab.model.taint import Taint

SMALL = protobuf.node({"cpu": 4, "memory": "16Gi"}, {INSTANCE_TYPE: "small"})
TEMPLATE, PRICE, OPTIONS = "NodeGroupTemplateNodeInfo", "PricingNodePrice", "NodeGroupGetOptions"
either_numbering = pytest.mark.parametrize("old", [False, True], ids=["since 1.35", "up to 1.34"])


@either_numbering
def test_a_group_is_read_whole(link, old):
    labels = {ARCH: "arm64", OLDER_LABELS[ZONE]: "rack-1", HOSTNAME: "random-7"}
    template = protobuf.node({"cpu": "3500m", "memory": "16Gi", GPU: 2}, labels, [("gpu", "yes", "NoSchedule")])
    instances = {"up": {1: RUNNING}, "mute": None, "going": {1: DELETING}, "bad": {1: CREATING, 2: {1: "Q", 2: "no"}}}
    group = link(a=Group(template, 1, 9, 3, instances), old=old).group()

    assert (group.min_size, group.max_size, group.size) == (1, 9, 3)
    assert group.instances == (Instance("up", "up"), Instance("mute", "mute"), Instance("going", "going", leaving=True))
    assert group.failure == LaunchFailure("Q", "no")
    assert group.machines[0].allocatable == {"cpu": 3500, "memory": 16 * GIB, GPU: 2, "pods": 110}
    assert (group.zones, group.machines[0].labels[ARCH]) == (("rack-1",), "arm64")
    assert group.taints == (Taint("gpu", "NoSchedule", "yes"),)
    assert HOSTNAME not in group.labels


@either_numbering
def test_the_price_is_of_the_template_for_an_hour(link, old):
    def by_the_second(request):
        start, end = (request[field].number(1) for field in ((2, 3) if old else (4, 5)))
        return {1: (end - start) * {"small": 0.001}[request[1].texts(3)[INSTANCE_TYPE]]}

    made = link(a=Group(SMALL))
    made.server.instead[PRICE] = by_the_second
    assert made.group().price == Price(3.6)


@pytest.mark.parametrize("answer", [{}, {1: -1.0}, {1: float("nan")}, {1: float("inf")}, b"\xff", StatusCode.UNKNOWN])
def test_a_price_that_is_none_leaves_an_estimate(link, answer):
    made = link(a=Group(SMALL))
    made.server.instead[PRICE] = answer
    assert made.group().price.estimated


def test_prices_that_time_out_are_not_waited_for_again_and_again(link):
    made = link(a=Group(SMALL))
    made.server.instead[PRICE] = StatusCode.DEADLINE_EXCEEDED
    assert made.group().price.estimated
    made.server.instead[PRICE], made.now = {1: 2.0}, NOW + 61
    assert made.group().price.estimated
    made.now = NOW + 601
    assert made.group().price == Price(2)


OWN_OPTIONS = {
    "since 1.35": ({1: 0.5, 2: 0.7, 7: 1, 8: {1: 90, 2: 500_000_000}, 9: {}, 10: {1: 900}}, 90.5),
    "up to 1.34": ({1: 0.5, 2: 0.7, 7: 1, 3: {1: 90_500_000_000}, 4: {1: 0}, 5: {1: 900 * 10**9}}, 90.5),
}


@pytest.mark.parametrize(("options", "unneeded"), OWN_OPTIONS.values(), ids=list(OWN_OPTIONS))
def test_a_group_keeps_the_options_that_differ_from_the_flags(link, options, unneeded):
    made = link(a=Group(SMALL))
    made.server.instead[OPTIONS] = {1: options}
    assert made.group().options == {
        "scale_down_gpu_utilization_threshold": 0.7,
        "ignore_daemonsets_utilization": True,
        "scale_down_unneeded_time": unneeded,
        "scale_down_unready_time": 0,
    }


NO_OPTIONS = {
    "the defaults, sent back": lambda request: {1: request[2].data},
    "nothing": {},
    "an empty message": {1: {}},
    "no times": {1: {1: 0.5, 2: 0.5}},
    "no time at all to provision": {1: {1: 0.5, 2: 0.5, 5: {1: 0}}},
    "a negative time": {1: {1: 0.5, 2: 0.5, 8: {1: -1}}},
    "not a number": {1: {1: float("nan")}},
    "a plain error": StatusCode.UNKNOWN,
}


@pytest.mark.parametrize("answer", NO_OPTIONS.values(), ids=list(NO_OPTIONS))
def test_the_flags_hold_where_the_options_are(link, answer):
    made = link(a=Group(SMALL))
    made.server.instead[OPTIONS] = answer
    assert made.group().options == {}


def test_a_group_that_scales_all_or_nothing_is_left_alone(link):
    made = link(a=Group(SMALL))
    made.server.instead[OPTIONS] = {1: {1: 0.5, 6: 1}}
    listing = made.provider.list_groups()
    assert listing.groups == ()
    assert "zeroOrMaxNodeScaling" in dict(listing.unread)["a"]


BAD_TEMPLATES = {
    "'lots' is not a quantity": {2: protobuf.node({"cpu": "lots", "memory": "1Gi"})},
    "it has no memory": {2: protobuf.node({"cpu": 1})},
    "the effect 'Never'": {2: protobuf.node({"cpu": 1, "memory": "1Gi"}, taints=[("a", "b", "Never")])},
    "garbled": {2: b"\x0a\x7f"},
    "INTERNAL (it broke)": StatusCode.INTERNAL,
}


@pytest.mark.parametrize(("complaint", "answer"), BAD_TEMPLATES.items(), ids=list(BAD_TEMPLATES))
def test_the_last_good_template_stands_in_for_a_bad_one(link, complaint, answer):
    made = link(a=Group(SMALL))
    before = made.group()
    made.server.instead[TEMPLATE], made.now = answer, NOW + 61
    listing = made.provider.list_groups()
    assert listing.groups == (before,)
    assert [complaint in odd.message for odd in listing.oddities] == [True]


def test_a_new_template_is_a_new_revision_within_a_minute(link):
    made = link(a=Group(SMALL))
    before = made.group()
    made.server.groups["a"].template = protobuf.node({"cpu": 8, "memory": "16Gi"})
    assert made.group() == before
    made.now += 60
    assert made.group().revision not in (before.revision, "")


def test_the_groups_take_turns_at_being_described_again(link):
    made, asked = link(**{f"group-{number}": Group(SMALL) for number in range(30)}), []
    for _ in range(7):
        made.server.calls.clear()
        made.provider.list_groups()
        asked.append(len(made.server.requests(TEMPLATE)))
        made.now += 10
    assert (asked[0], sum(asked[1:]), max(asked[1:]) < 15) == (30, 30, True)


def test_with_no_template_one_of_its_nodes_is_priced_and_counted(link):
    made = link(a=Group(size=1), b=Group())
    made.nodes["metal://a-1"] = node("n", "m5.xlarge"), {}
    made.server.instead[PRICE] = lambda request: {1: 0.2 * (request[1].text(2) == "n")}
    listing = made.provider.list_groups()
    assert (listing.groups[0].price, listing.groups[0].machines[0].capacity["cpu"]) == (Price(0.2), 3920)
    assert [(odd.subject, "no template" in odd.message) for odd in listing.oddities] == [("group b", True)]


@pytest.mark.parametrize("method", ["NodeGroupTargetSize", "NodeGroupNodes"])
@pytest.mark.parametrize(
    "fault", [StatusCode.UNKNOWN, StatusCode.UNAVAILABLE, StatusCode.DEADLINE_EXCEEDED, b"\x0a\x7f"]
)
def test_a_fault_costs_only_its_group_and_only_while_it_lasts(link, method, fault):
    made = link(a=Group(SMALL, size=2), b=Group(SMALL, size=1))
    made.server.instead[method, "a"] = fault
    listing = made.provider.list_groups()
    assert [(each.name, each.size) for each in listing.groups] == [("b", 1)]
    assert [(name, made.server.address in why) for name, why in listing.unread] == [("a", True)]
    made.server.instead.clear()
    wait_for(lambda: len(made.provider.list_groups().groups) == 2, "the group to be back")


def test_a_call_that_hangs_ends_at_the_deadline(link):
    made = link(a=Group(SMALL), timeout=0.2)
    made.server.instead["Refresh"] = HANG
    with pytest.raises(TimedOut, match="did not answer Refresh within 200ms"):
        made.provider.list_groups()


def test_groups_that_have_timed_out_are_no_longer_waited_for():
    answers, hangs = threading.Event(), False

    def read(name):
        if name != "sound" and not (hangs and answers.wait()):
            raise TimedOut("silent")
        return name

    names, reader = ["sound", *map(str, range(20))], ParallelReader(read, longest=600)
    expected = {"sound": "sound"}, dict.fromkeys(names[1:], "silent")
    try:
        assert reader.read_all(names) == expected
        hangs = True
        assert reader.read_all(names) == expected
    finally:
        answers.set()
    wait_for(lambda: len(reader.read_all(names)[0]) == len(names), "all to be read again")


def test_a_listing_ends_though_reads_are_under_way_and_drops_what_they_bring():
    answers, size = threading.Event(), 1
    reader = ParallelReader(lambda _: (size, answers.wait())[0], longest=0.05)
    try:
        assert reader.read_all(["a"])[0] == {}
        size = 2
    finally:
        answers.set()
    assert wait_for(lambda: reader.read_all(["a"])[0], "a fresh read") == {"a": 2}


@pytest.mark.parametrize("method", ["Refresh", "NodeGroups"])
@pytest.mark.parametrize("fault", [StatusCode.UNKNOWN, StatusCode.UNAVAILABLE, b"\x0a\x7f"])
def test_a_failed_listing_is_not_an_empty_one(link, method, fault):
    made = link(a=Group(SMALL))
    made.server.instead[method] = fault
    with pytest.raises(TrimtabError, match=made.server.address):
        made.provider.list_groups()


def test_the_optional_calls_may_all_be_missing(link):
    made = link(a=Group(size=1))
    made.server.instead |= dict.fromkeys(("Refresh", "GPULabel", "Cleanup"), StatusCode.UNIMPLEMENTED)
    assert made.group().size == 1
    made.provider.close()


def test_groups_that_all_vanish_at_once_count_as_unread(link):
    made = link(a=Group(SMALL), b=Group(SMALL))
    made.provider.list_groups()
    del made.server.groups["b"]
    assert made.provider.list_groups().unread == ()
    made.server.groups.clear()
    assert list(dict(made.provider.list_groups().unread)) == ["a"]


def test_a_group_with_no_id_is_skipped(link):
    listing = link(**{"": Group(SMALL), "a": Group(SMALL)}).provider.list_groups()
    assert [each.name for each in listing.groups] == ["a"]
    assert ["no id" in odd.message for odd in listing.oddities] == [True]
