"""Objects from the API server and from files decode alike, and nonsense is refused."""

import msgspec
import pytest

from tests.dra.objects import DRIVER, ask, claim, decoded, device, same, slice_of, spec_of
from trimtab.kube.codec import dra_wire
from trimtab.kube.codec.dra import decode_claim, decode_slice
from trimtab.model.dra import Attribute
from trimtab.model.errors import BadInput


def as_text(value):
    if isinstance(value, dict):
        return {key: as_text(each) for key, each in value.items()}
    if isinstance(value, list):
        return [as_text(each) for each in value]
    return str(value).lower() if isinstance(value, bool) else str(value)


def both_ways(raw, kind, decode):
    live = decode(msgspec.json.decode(msgspec.json.encode(raw), type=kind))
    assert {live} == {decode(msgspec.convert(as_text(raw), kind, strict=False))}
    return live


def test_attributes_keep_their_types():
    raw = slice_of([device("d", {"g": {"m": "500m"}}, a=0, b=False, c="")], counters={"g": {"m": 1}})
    found = both_ways(raw, dra_wire.ResourceSlice, decode_slice)
    assert found.devices[0].attributes == {
        f"{DRIVER}/a": Attribute("int", "0"),
        f"{DRIVER}/b": Attribute("bool", "false"),
        f"{DRIVER}/c": Attribute("string", ""),
    }
    assert found.devices[0].consumes["g/m"] * 2 == found.counters["g/m"]


def test_an_allocated_claim_holds_all_but_its_admin_devices():
    results = [{"driver": DRIVER, "pool": "p", "device": name, "adminAccess": name == "b"} for name in "ab"]
    raw = claim(ask(2), [ask(None), ask()]) | {
        "metadata": {
            "name": "c",
            "deletionTimestamp": "2025-01-01T00:00:00Z",
            "ownerReferences": [{"uid": "other"}, {"uid": "u", "controller": True}],
        },
        "status": {"allocation": {"devices": {"results": results}}, "reservedFor": [{"uid": "u"}]},
    }
    found = both_ways(raw, dra_wire.ResourceClaim, decode_claim)
    assert (found.key, found.devices, found.terms) == ("default/c", ((DRIVER, "p", "a"),), ())
    assert (found.allocated, found.deleted, found.owner_uid, found.reserved_for) == (True, True, "u", ("u",))


@pytest.mark.parametrize(
    "fields",
    [{"bindingConditions": ["attached"]}, {"attributes": {"roots": {"strings": ["a"]}}}, {"basic": {"capacity": {}}}],
)
def test_a_device_names_the_feature_that_cannot_be_evaluated(fields):
    assert decoded([slice_of([device("d", fields=fields)])])[0].devices[0].unknown


@pytest.mark.parametrize("wanted", [ask(allocationMode="Some"), ask(selectors=[{"wasm": {}}]), []])
def test_so_does_a_claim(wanted):
    assert spec_of(claim(wanted)).unknown


@pytest.mark.parametrize(
    "raw",
    [
        claim(ask(-1)),
        claim(ask(2, allocationMode="All")),
        claim(ask(deviceClassName="")),
        claim(ask(), constraints=[same("a", "r7")]),
        claim(ask(), constraints=[{"matchAttribute": "a"}]),
    ],
)
def test_a_senseless_claim_is_refused(raw):
    with pytest.raises(BadInput):
        spec_of(raw)


@pytest.mark.parametrize(
    "raw",
    [
        slice_of([], pool=""),
        slice_of([], of=0),
        slice_of([], counters={"g": {"m": -1}}),
        slice_of([device("")]),
        slice_of([device("d", fields={"capacity": {"memory": {"value": "lots"}}})]),
        {"spec": slice_of([])["spec"] | {"allNodes": True}},
    ],
)
def test_a_senseless_slice_is_refused(raw):
    with pytest.raises(BadInput):
        decoded([raw])
