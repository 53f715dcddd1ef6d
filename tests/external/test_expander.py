"""--expander=grpc, from the flags to a plan, with a real server."""

import itertools
import json
import sys

import pytest
from grpc import StatusCode
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import asdict

from tests.builders import GPU, NOW, ZONE, bought, decide, group, pod, pod_json, pods, refusals, spread, store_of
from tests.external.servers import HANG, Server
from tests.flags.cases import RUN
from trimtab.cli.flags.flag import policy_from
from trimtab.cli.flags.parse import parse
from trimtab.cli.main import main
from trimtab.cli.wiring.grpc import connect_expander
from trimtab.cloud.grpc.endpoint import Endpoint
from trimtab.cloud.grpc.expander import GrpcExpander
from trimtab.model.errors import BadInput
from trimtab.model.group import Listing
from trimtab.model.memory import Memory
from trimtab.model.policy import Policy
from trimtab.plan.planner import plan

COVERED = {"grpc-expander-url", "grpc-expander-cert"}
BEST = "BestOptions"
GROUPS = [
    group("snug", "m5.xlarge", price=5),
    group("cheap", "m5.2xlarge", price=1),
    group("dear", "m5.4xlarge", price=9),
    group("gpu", "g6.xlarge", price=20),
]
ONE = pod("p", {"cpu": 3, "memory": "12Gi"})


@pytest.fixture
def server(serve, certificates):
    return serve(Server(certificates))


def flags(server, chain):
    trust = f"--grpc-expander-cert={server.certificates.authority}"
    return [f"--expander={chain}", f"--grpc-expander-url={server.address}", trust]


def advised(adviser, policy, objects, groups=GROUPS, now=NOW):
    store = store_of(objects, **asdict(policy))
    store.cloud, store.adviser = Listing(tuple(groups)), adviser
    return plan(store.snapshot(), Memory(), policy, now).plan


def ask(server, chain, objects, groups=GROUPS):
    options = parse(RUN, flags(server, chain))
    return advised(connect_expander(options), policy_from(options), objects, groups)


def offered(request):
    return [each.text(1) for each in request.all(1)]


def preferring(*tiers):
    """The first tier that has an option. With none, it rejects all."""

    def answer(request):
        best = ([name for name in tier.split() if name in offered(request)] for tier in tiers)
        return {1: [{1: name} for name in next(filter(None, best), [])]}

    return answer


CHAINS = {
    "the server decides": ("grpc", "dear", {"dear": 1}),
    "the next breaks its tie": ("grpc,least-waste", "dear snug cheap", {"snug": 1}),
    "cheapest breaks its tie": ("grpc,cheapest", "dear snug", {"snug": 1}),
    "it breaks an earlier tie": ("least-nodes,grpc", "dear", {"dear": 1}),
    "an earlier one has left no choice": ("price,grpc", "dear", {"cheap": 1}),
}


@pytest.mark.parametrize(("chain", "liked", "expected"), CHAINS.values(), ids=list(CHAINS))
def test_it_chains(server, chain, liked, expected):
    server.instead[BEST] = preferring(liked)
    assert bought(ask(server, chain, ONE)) == expected


def test_it_is_asked_again_about_the_pods_that_are_left(server):
    server.instead[BEST] = preferring("dear", "gpu")
    assert bought(ask(server, "grpc,cheapest", [pods(5, {"cpu": 3}), pod("g", {GPU: 1})])) == {"dear": 1, "gpu": 1}
    assert [offered(each) for each in server.requests(BEST)] == [["cheap", "dear", "gpu", "snug"], ["gpu"]]


def test_pods_that_must_spread_get_the_zones_that_they_need(server):
    server.instead[BEST] = preferring("a", "b", "c")
    groups = [group(zone, "m5.xlarge", zones=zone) for zone in "abc"]
    rule = spread(ZONE, fields={"minDomains": 3}, app="web")
    web = pods(6, {"cpu": 3}, labels={"app": "web"}, topologySpreadConstraints=rule)
    assert bought(ask(server, "grpc,cheapest", web, groups)) == {"a": 2, "b": 2, "c": 2}


def test_an_empty_reply_buys_nothing_and_says_why(server):
    server.instead[BEST] = {}
    decided = ask(server, "grpc,cheapest", ONE)
    assert (bought(decided), set(refusals(decided).values())) == ({}, {"RejectedByExpander"})


@pytest.mark.parametrize(("pods_field", "nodes_field"), [(5, 3), (4, 2)], ids=["since 1.35", "up to 1.34"])
def test_the_server_is_told_the_pods_and_the_templates(server, pods_field, nodes_field):
    ask(server, "grpc", pods(3, {GPU: 1}, labels={"team": "ml"}))
    [request] = server.requests(BEST)
    [option] = request.all(1)
    sent = [(each[1].text(3), each[1].text(1), each[1].texts(11)) for each in option.all(pods_field)]
    assert (option.text(1), option.number(2)) == ("gpu", 3)
    assert sent == [("ns", f"p-{number}", {"team": "ml"}) for number in range(3)]
    template = request.messages(nodes_field)["gpu"]
    assert template[1].texts(11)["node.kubernetes.io/instance-type"] == "g6.xlarge"
    assert {name: template[3].messages(1)[name].text(1) for name in ("cpu", GPU)} == {"cpu": "4", GPU: "1"}


@pytest.mark.parametrize("fault", [StatusCode.UNAVAILABLE, StatusCode.INTERNAL, b"\x0a\x7f", {1: {1: "unheard-of"}}])
@pytest.mark.parametrize(("chain", "expected"), [("grpc", "snug"), ("grpc,cheapest", "cheap")])
def test_a_server_that_fails_is_passed_over(server, fault, chain, expected):
    server.instead[BEST] = fault
    decided = ask(server, chain, ONE)
    assert bought(decided) == {expected: 1}
    assert [server.address in odd.message for odd in decided.oddities] == [True]


def endpoint(server, timeout):
    return Endpoint(server.address, str(server.certificates.authority), timeout=timeout)


def test_a_server_that_hangs_is_passed_over(server):
    server.instead[BEST] = HANG
    decided = advised(GrpcExpander(endpoint(server, 0.2)), Policy(expander=("grpc", "cheapest")), ONE)
    assert bought(decided) == {"cheap": 1}


def test_a_server_that_has_failed_is_left_alone_for_a_while(server):
    expander, policy = GrpcExpander(endpoint(server, 30)), Policy(expander=("grpc", "cheapest"))
    advised(expander, policy, ONE)
    server.instead[BEST] = preferring("dear")
    assert [bought(advised(expander, policy, ONE, now=NOW + late)) for late in (29, 30)] == [{"cheap": 1}, {"dear": 1}]


def test_all_the_calls_of_a_plan_share_one_deadline(server):
    server.instead[BEST] = lambda request: {1: {1: offered(request)[0]}}
    expander = GrpcExpander(endpoint(server, 30), timer=lambda: 20 * len(server.calls))
    groups = [group(name, "m5.xlarge", max_size=1) for name in "abcde"]
    decided = advised(expander, Policy(expander=("grpc",)), pods(5, {"cpu": 3}), groups)
    assert (len(server.calls), sum(bought(decided).values())) == (2, 5)


def test_a_question_too_large_to_send_is_not_built(server):
    groups = [group(str(number), "m5.4xlarge") for number in range(20)]
    decided = ask(server, "grpc", pods(100, labels={"long": "x" * 10_000}), groups)
    assert (server.calls, decided.unplaced, ["too many" in odd.message for odd in decided.oddities]) == ([], [], [True])


def test_the_servers_own_certificate_may_be_the_one_to_trust(server):
    server.instead[BEST] = preferring("dear")
    options = parse(RUN, [*flags(server, "grpc"), f"--grpc-expander-cert={server.certificates.serving}"])
    assert bought(advised(connect_expander(options), policy_from(options), ONE)) == {"dear": 1}


def test_plan_asks_it_too(server, tmp_path, capsys):
    server.instead[BEST] = preferring("m5.2xlarge")
    head = {"apiVersion": "trimtab/v1", "kind": "NodeGroup"}
    items = [head | {"metadata": {"name": n}, "spec": {"instanceTypes": [n]}} for n in ("m5.large", "m5.2xlarge")]
    items.append({"apiVersion": "v1", "kind": "Pod"} | pod_json("p"))
    (tmp_path / "all.yaml").write_text("\n---\n".join(map(json.dumps, items)))
    assert main(["plan", "-f", str(tmp_path / "all.yaml"), "-o", "json", *flags(server, "grpc")]) == 0
    assert [each["group"] for each in json.loads(capsys.readouterr().out)["scaleUp"]] == ["m5.2xlarge"]


def test_it_needs_its_flags_and_its_extra(server, monkeypatch):
    chain, url, trust = flags(server, "grpc")
    for arguments, complaint in (
        ([url], "--grpc-expander-cert"),
        ([trust], "--grpc-expander-url"),
        ([trust, "--grpc-expander-url=https://expander"], "write HOST:PORT"),
        ([url, "--grpc-expander-cert=absent.pem"], "cannot read absent.pem"),
    ):
        with pytest.raises(BadInput, match=complaint):
            connect_expander(parse(RUN, [chain, *arguments]))
    monkeypatch.setitem(sys.modules, "trimtab.cloud.grpc.expander", None)
    with pytest.raises(BadInput, match=r"pip install '\.\[grpc\]'"):
        connect_expander(parse(RUN, [chain, url, trust]))


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.integers(1, 12), st.integers(1, 6), st.integers(0, 1)), min_size=1, max_size=3),
    st.sampled_from(["cheapest", "least-waste"]),
    st.lists(st.integers(0, 3), min_size=1),
)
def test_advice_changes_where_pods_go_and_never_whether(shapes, rest, picks):
    waiting = [pods(count, {"cpu": cpu}, f"s{i}", priority=tier) for i, (cpu, count, tier) in enumerate(shapes)]
    policy, turns = Policy(expander=("grpc", rest)), itertools.cycle(picks)

    def whim(proposals, _):
        return frozenset([proposals[next(turns) % len(proposals)].group.name])

    assert advised(whim, policy, waiting).unplaced == []
    unadvised = decide(GROUPS, waiting, expander=policy.expander)
    assert bought(unadvised) == bought(decide(GROUPS, waiting, expander=(rest,)))
