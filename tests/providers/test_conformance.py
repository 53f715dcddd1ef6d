"""The suite passes the simulator's cloud, and fails each way of breaking it. AWS and the others run it in their own
folders."""

import pytest
from msgspec.structs import replace

from tests.builders import group
from trimtab.cloud.conformance import check_provider
from trimtab.model.group import Listing
from trimtab.model.policy import Policy
from trimtab.sim.world import World


def cloud(least=0):
    groups = [group("cpu", "m5.large", min_size=least), group("other", "m5.large")]
    made = World(groups, Policy()).cloud
    made.resize("cpu", 0, least)
    return made


@pytest.mark.parametrize("least", [0, 1])
def test_the_simulator_keeps_the_rules(least):
    check_provider(cloud(least), "cpu", wait=lambda: None)


def test_a_group_in_use_is_not_touched():
    busy = cloud()
    busy.resize("cpu", 0, 2)
    with pytest.raises(ValueError, match="minimum size"):
        check_provider(busy, "cpu")
    assert len(busy.launched) == 2


def size(real, name="cpu"):
    return real.groups[name].size


def edited(**fields):
    return lambda real: Listing((replace(real.groups["cpu"], **fields),))


def shrinks_blindly(real, name, expected, to):
    if to < expected == size(real):
        real.end(name, real.groups[name].instances[0].id, shrink=True)
    else:
        real.resize(name, expected, to)


def ends_the_first(real, name, instance, force=False):
    ids = [each.id for each in real.groups[name].instances]
    if instance in ids:
        real.terminate(name, ids[0])


def lowers_twice(real, name, instance, force=False):
    if instance in real.terminated:
        real.groups[name] = replace(real.groups[name], size=size(real) - 1)
    real.terminate(name, instance)


def grows_its_neighbour(real, name, expected, to):
    real.resize(name, expected, to)
    real.resize("other", 0, 1)


def twins(real):
    own = real.groups["cpu"]
    return Listing((replace(own, instances=tuple(replace(each, provider_id="same") for each in own.instances)),))


BROKEN = {
    "lists a list": ("list_groups", lambda real: list(real.groups.values()), "not a Listing"),
    "lists nothing": ("list_groups", lambda real: Listing(), "not listed"),
    "has no price": ("list_groups", edited(price=None), "malformed"),
    "hides its instances": ("list_groups", edited(instances=()), "instances follow"),
    "gives one provider id to all": ("list_groups", twins, "listed twice"),
    "ignores what is expected": ("resize", lambda real, g, _, to: real.resize(g, size(real), to), "the one expected"),
    "shrinks blindly": ("resize", shrinks_blindly, "rather than end an instance"),
    "grows its neighbour": ("resize", grows_its_neighbour, "other groups"),
    "leaks a KeyError": ("resize", lambda real, g, *to: (real.groups[g], real.resize(g, *to)), "does not exist"),
    "ends the wrong instance": ("terminate", ends_the_first, "that very instance"),
    "keeps the size": ("terminate", lambda real, g, i, *_: real.end(g, i, shrink=False), "that very instance"),
    "lowers the size twice": ("terminate", lowers_twice, "repeated does nothing"),
    "goes below its minimum": ("terminate", lambda real, g, i, *_: real.end(g, i, shrink=True), "at the minimum"),
    "raises as it closes": ("close", lambda real: 1 / 0, "close does not raise"),
}


@pytest.mark.parametrize(("method", "instead", "complaint"), BROKEN.values(), ids=list(BROKEN))
def test_it_fails_a_provider_that(method, instead, complaint):
    real = cloud(least=1 if "minimum" in complaint else 0)

    class Broken:
        def __getattr__(self, name):
            return (lambda *arguments: instead(real, *arguments)) if name == method else getattr(real, name)

    with pytest.raises(AssertionError, match=complaint):
        check_provider(Broken(), "cpu", wait=lambda: None)
