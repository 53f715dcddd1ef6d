"""Stored snapshots stay readable, and new ones leave nothing out."""

import dataclasses
import itertools
import json
from collections.abc import Mapping
from enum import Enum
from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_origin

import jsonschema
import msgspec
import pytest

from tests.builders import ROOT, bought, kept, refusals
from tests.snapshot.schema import PUBLISHED, breaks, implied
from tests.snapshot.worlds import decided
from trimtab.model.frozen import FrozenMap
from trimtab.model.reasons import Reason, Why
from trimtab.snapshot import format as snapshot_format
from trimtab.snapshot.fields import RENAMED, fields_of, is_record
from trimtab.snapshot.format import HEADER, File, decode
from trimtab.snapshot.forms import form_of
from trimtab.state.snapshot import Snapshot

FIXTURE = ROOT / "tests/fixtures/snapshot-v1.json"


def test_the_model_still_reads_what_the_published_schema_describes():
    published, current = json.loads(PUBLISHED.read_text()), implied()
    assert not breaks(published, current), "src/trimtab/snapshot/format.py says how to keep old snapshots readable"
    assert published == current, (
        "the model has grown. If what is new can hold no secret, publish it with `python -m tests.snapshot.schema`"
    )


def test_a_snapshot_of_the_first_release_gives_its_decision():
    situation, notes = decode(json.loads(FIXTURE.read_text()))
    made = decided(situation)
    assert (notes, bought(made.plan)) == ([], {"cpu": 1})
    assert refusals(made.plan) == {"cpu": "InsufficientResource", "gpu": "MaxSizeReached"}
    assert kept(made.plan) == {"cpu-1": "DisruptionBudget", "cpu-2": "DisruptionBudget", "cpu-3": "NotUnderutilized"}
    assert situation.memory.bookings[0] in made.memory.bookings


def unusual(hint, count):
    """A value of that type in which nothing is empty, and no two scalars are alike."""
    origin, parts = get_origin(hint), get_args(hint)
    if hint is Reason:
        return Why.IMMOVABLE("pod", "doubt")
    if is_record(hint):
        return hint(**{f.name: not f.default if f.hint is bool else unusual(f.hint, count) for f in fields_of(hint)})
    if hint in (str, int, float, bool, Any):
        return {"any": [None, 1]} if hint is Any else hint(next(count))
    if origin is Literal or (not origin and issubclass(hint, Enum)):
        return list(parts or hint)[-1]
    if origin is Annotated or NoneType in parts:
        return unusual(parts[0], count)
    if issubclass(origin, Mapping):
        key, value = (unusual(each, count) for each in (str, *parts)[-2:])
        return (FrozenMap if origin is FrozenMap else dict)({key: value})
    return (frozenset if origin is frozenset else tuple)(unusual(each, count) for each in parts if each is not ...)


def test_every_field_of_the_model_survives_and_meets_the_schema():
    whole = unusual(File, itertools.count(1 << 20))
    written = json.loads(json.dumps(form_of(File).write(whole)))
    jsonschema.Draft202012Validator(json.loads(PUBLISHED.read_text())).validate(HEADER | written)
    assert form_of(File).read(written, set()) == whole


def test_the_planner_has_no_input_that_a_snapshot_lacks():
    """A new field that comes from the objects or the policy only needs naming here. Any other needs saving."""
    from_objects = "nodes pending daemon_sets budgets census volumes devices owners controls priorities objects off"
    known = {*from_objects.split(), "profile", "cloud", "vendors", "adviser", "memo"}
    assert {each.name for each in dataclasses.fields(Snapshot) if not each.name.startswith("_")} == known


def schema_of(name, *fields):
    return implied(msgspec.defstruct("File", [("inner", msgspec.defstruct(name, fields, kw_only=True))]))


SIZE = ("max_size", int, 1)
CHANGES = {
    "a class is renamed": (("Pool", SIZE), []),
    "a field is added": (("Group", SIZE, ("more", str, "")), []),
    "a field is renamed": (("Group", ("most", int, 1)), ["$.inner.maxSize is gone"]),
    "a field changes type": (("Group", ("max_size", int | None, 1)), ["$.inner.maxSize has another type"]),
    "a default changes": (("Group", ("max_size", int, 2)), ["$.inner.maxSize no longer defaults to 1"]),
    "a new field has no default": (("Group", SIZE, ("more", str)), ["$.inner.more is now required"]),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_that_would_break_stored_snapshots_is_caught(change):
    new, broken = CHANGES[change]
    assert breaks(schema_of("Group", SIZE), schema_of(*new)) == broken


def test_a_renamed_field_can_keep_its_stored_name(monkeypatch):
    monkeypatch.setitem(RENAMED, "Group.most", "maxSize")
    assert not breaks(schema_of("Group", SIZE), schema_of("Group", ("most", int, 1)))


def test_an_older_version_is_upgraded_step_by_step(monkeypatch):
    steps = [lambda old: old | {"at": 5}, lambda old: old | {"at": old["at"] * 2}]
    monkeypatch.setattr(snapshot_format, "UPGRADES", steps)
    saved = json.loads(FIXTURE.read_text()) | {"at": 7}
    assert [decode(saved | {"version": version})[0].at for version in (1, 2, 3)] == [10, 14, 7]
