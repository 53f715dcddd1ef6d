import pytest
from msgspec.structs import replace

from tests.builders import GPU, bought, decide, decode, group, kept, node, pod, refusals, removed
from trimtab.model.dra import SliceDevice

DRIVER, KIND = "gpu.nvidia.com", "g4dn.12xlarge"
CLASS = decode(
    "DeviceClass",
    {"metadata": {"name": DRIVER}, "spec": {"selectors": [{"cel": {"expression": f"device.driver == '{DRIVER}'"}}]}},
)


def claim(name, count=1, where=None, held=(), on="", users=()):
    ask = {"deviceClassName": DRIVER, "count": count, "selectors": [{"cel": {"expression": where}}] if where else []}
    body = {
        "metadata": {"name": name, "namespace": "ns"},
        "spec": {"devices": {"requests": [{"name": "r", "exactly": ask}]}},
    }
    if held:
        results = [{"request": "r", "driver": DRIVER, "pool": on, "device": f"gpu-{each}"} for each in held]
        terms = [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [on]}]}]
        allocation = {"devices": {"results": results}, "nodeSelector": {"nodeSelectorTerms": terms}}
        body["status"] = {"allocation": allocation, "reservedFor": [{"uid": each} for each in users or [name]]}
    return decode("ResourceClaim", body)


def user(name, of=None, requests=None, **details):
    return pod(name, requests, resourceClaims=[{"name": "gpu", "resourceClaimName": of or name}], **details)


def claimants(names, **asks):
    return [[claim(name, **asks), user(name)] for name in names]


def running(name, on, *devices):
    return [claim(name, len(devices), held=devices, on=on), user(name, on=on)]


def published(name, devices=4, driver=DRIVER):
    listed = [{"name": f"gpu-{each}", "attributes": {"learned": {"bool": True}}} for each in range(devices)]
    spec = {"driver": driver, "nodeName": name, "pool": {"name": name, "resourceSliceCount": 1}, "devices": listed}
    return decode("ResourceSlice", {"metadata": {"name": f"{name}-{driver}"}, "spec": spec})


def dra_node(name, devices=4, **details):
    return [node(name, KIND, devices=False, **details), published(name, devices)]


def test_an_empty_group_grows_for_claims_with_no_tags():
    assert bought(decide([group(KIND), group("m5.xlarge"), group("g4ad.xlarge")], CLASS, claimants("uvwxyz"))) == {
        KIND: 2
    }


def test_a_selector_picks_the_hardware():
    roomy = f"device.capacity['{DRIVER}'].memory.compareTo(quantity('40Gi')) >= 0"
    assert bought(decide([group("g4dn.xlarge"), group("g6e.xlarge")], CLASS, claimants("p", where=roomy))) == {
        "g6e.xlarge": 1
    }


def test_unlike_claims_draw_on_the_same_devices():
    assert bought(decide([group(KIND)], CLASS, claimants("xy", count=3), claimants("uv"))) == {KIND: 2}


def test_pods_that_share_a_claim_get_one_node_that_holds_them_all():
    sharers = [user(name, "c", {"cpu": 3}) for name in "xy"]
    decided = decide([group("g4dn.xlarge"), group("g4dn.2xlarge")], CLASS, claim("c"), sharers)
    assert (bought(decided), decided.unplaced) == ({"g4dn.2xlarge": 1}, [])


def test_slices_are_learned_from_a_node_and_its_devices_are_not_taken_on_the_next():
    pending = claimants("uvwxyz", where=f"device.attributes['{DRIVER}'].learned")
    decided = decide([group(KIND, members="n")], CLASS, dra_node("n"), running("old", "n", 0, 1, 2, 3), pending)
    assert bought(decided) == {KIND: 2}


def test_a_group_is_known_by_its_nodes_to_run_a_plugin_or_a_driver():
    groups = [group("plugin", KIND, members="p"), group("driver", KIND, members="d")]
    busy = node("p", KIND), pod("a", {GPU: 4}, on="p"), dra_node("d"), running("b", "d", 0, 1, 2, 3)
    assert bought(decide(groups, CLASS, *busy, claimants("x"))) == {"driver": 1}
    assert bought(decide(groups, CLASS, *busy, pod("y", {GPU: 1}))) == {"plugin": 1}


def test_a_node_whose_slices_have_not_appeared_is_starting():
    decided = decide([group(KIND, members="n")], CLASS, node("n", KIND, devices=False, age=200), claimants("p"))
    assert (bought(decided), kept(decided)) == ({}, {"n": "Starting"})


def test_a_pod_stays_if_its_selector_would_fail_on_any_node():
    mine = claim("p", where=f"device.attributes['{DRIVER}'].learned", held=[0], on="n"), user("p", on="n")
    bare = published("odd")
    odd = node("odd", KIND, devices=False), replace(bare, devices=(SliceDevice("gpu-0"),))
    decided = decide([group(KIND, members="n")], CLASS, dra_node("n"), *mine, dra_node("good"), *odd)
    assert kept(decided)["n"] == "UnsupportedConstraint"


def test_a_node_that_lacks_a_driver_of_its_siblings_is_starting():
    cluster = node("old"), published("old", driver="dra.net"), node("new", age=30)
    assert kept(decide([group("m5.xlarge", members=["old", "new"])], *cluster))["new"] == "Starting"


@pytest.mark.parametrize(
    ("held", "free_elsewhere", "reason"), [(3, 4, "NotUnderutilized"), (2, 1, "NoPlaceToMovePods"), (2, 2, None)]
)
def test_claimed_devices_count_toward_use_and_must_be_found_elsewhere(held, free_elsewhere, reason):
    cluster = dra_node("n"), running("p", "n", *range(held)), dra_node("other", free_elsewhere)
    decided = decide([group(KIND, members="n")], CLASS, *cluster)
    assert (kept(decided).get("n"), removed(decided)) == (reason, [] if reason else ["n"])


@pytest.mark.parametrize(
    "objects", [[CLASS, claimants("p", where="device.(")], claimants("p")], ids=["bad CEL", "no class"]
)
def test_a_claim_that_cannot_be_evaluated_buys_nothing_and_says_why(objects):
    assert refusals(decide([group(KIND)], objects)) == {KIND: "UnsupportedConstraint"}


def test_devices_that_a_daemon_holds_are_not_offered_on_the_next_node():
    daemon = claim("d", 3, held=[0, 1, 2], on="n"), user("d", on="n", owner="DaemonSet")
    assert bought(decide([group(KIND, members="n")], CLASS, dra_node("n"), *daemon, claimants("xyz"))) == {KIND: 2}
