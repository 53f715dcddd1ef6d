"""Slices derived from the vendor data, and real slices, claims and manifests."""

from pathlib import Path

import pytest

from trimtab.accelerators.slices import default_classes, derived_slices
from trimtab.accelerators.vendors import bundled_vendors
from trimtab.cloud.aws.catalog import load_catalog
from trimtab.cloud.aws.instance_types import machine
from trimtab.files.documents import read_documents
from trimtab.fit.allocator import allocate
from trimtab.fit.device_pools import complete_pools, usage
from trimtab.kube.cel.evaluate import matches
from trimtab.kube.codec import dra_wire
from trimtab.kube.codec.dra import decode_claim, decode_claim_template, decode_slice
from trimtab.model.dra import Ask, ClaimSpec, DeviceRequest, Unevaluable
from trimtab.model.frozen import NO_RESOURCES
from trimtab.model.group import Device, Machine
from trimtab.model.quantity import MIB, parse_quantity

DATA = Path(__file__).parents[3] / "shared" / "data"
VENDORS = bundled_vendors()
CATALOG = load_catalog()
CLASSES = {each.key: each for each in default_classes(VENDORS)}
NVIDIA = "gpu.nvidia.com"


def derived(instance_type):
    return derived_slices(machine(CATALOG[instance_type]), VENDORS)


def real(path, kind):
    if not DATA.is_dir():
        pytest.skip("the real manifests and dumps are not beside this checkout")
    return next(each for each in read_documents([str(DATA / path)]) if each.kind == kind.__name__).parse(kind)


@pytest.fixture
def a100s():
    return decode_slice(real("dumps/resourceslice-eks-a100.yaml", dra_wire.ResourceSlice))


@pytest.mark.parametrize(
    ("instance_type", "driver", "count", "where"),
    [
        ("g4dn.12xlarge", NVIDIA, 4, "a.productName == 'Tesla T4' && c.memory == quantity('15Gi')"),
        ("p4de.24xlarge", NVIDIA, 8, "a.productName.endsWith('80GB')"),
        ("p5.48xlarge", NVIDIA, 8, "a.architecture == 'Hopper' && a.cudaComputeCapability.major() == 9"),
        ("g6f.large", NVIDIA, 1, "a.productName == 'NVIDIA L4-3Q' && c.memory.isLessThan(quantity('3Gi'))"),
        ("g4ad.xlarge", "gpu.amd.com", 1, "a.type == 'amdgpu'"),
        ("trn2.48xlarge", "neuron.aws.com", 16, "a.instanceType == 'trn2.48xlarge'"),
        ("dl1.24xlarge", "gaudi.intel.com", 8, "a.model == 'Gaudi' && a.healthy"),
    ],
)
def test_a_new_node_meets_a_claim_for_its_devices(instance_type, driver, count, where):
    selector = f"cel.bind(a, device.attributes['{driver}'], cel.bind(c, device.capacity['{driver}'], {where}))"
    wanted = ClaimSpec((DeviceRequest("r", (Ask(driver, None, (selector,)),)),))
    assert len(allocate([wanted], CLASSES, derived(instance_type), set(), matches)[0]) == count
    assert complete_pools(derived(instance_type)) == {driver: 1}


def test_derived_memory_never_exceeds_the_clouds_figure():
    for name, kind in CATALOG.items():
        for found in derived(name):
            assert VENDORS.driver_owner(found.driver) is VENDORS.maker(kind.devices[0])
            for memory in found.devices[0].capacity.values():
                assert 0.9 < parse_quantity(memory) / (kind.devices[0].memory_mib * MIB) <= 1, name


def test_an_unknown_model_states_only_what_follows_from_its_name():
    new = Machine("z9", NO_RESOURCES, NO_RESOURCES, devices=(Device("NVIDIA", "Z9", 2), Device("Nobody", "Q", 1)))
    (found,) = derived_slices(new, VENDORS)
    assert [a.text for a in found.devices[1].attributes.values()] == ["Nvidia", "NVIDIA Z9", "gpu"]
    assert derived("m5.large") == ()
    assert VENDORS.driver_owner("dra.net") is None


def test_the_derived_slice_agrees_with_a_real_one(a100s):
    (ours,) = derived("p4d.24xlarge")
    assert ours.driver == a100s.driver
    for guess, fact in zip(ours.devices, a100s.devices, strict=True):
        assert len(guess.attributes) == 5
        assert guess.attributes.items() <= fact.attributes.items()
        ((name, memory),) = guess.capacity.items()
        assert parse_quantity(memory) == parse_quantity(fact.capacity[name])


def test_a_real_claim_holds_one_gpu_of_the_real_slice(a100s):
    held = decode_claim(real("dumps/resourceclaim-eks-allocated.yaml", dra_wire.ResourceClaim))
    assert usage([a100s], set(held.devices)) == (1 / 8, NVIDIA)
    assert held.terms[0][0].values == (a100s.node,)
    one = decode_claim(real("manifests/dra-shared-claim.yaml", dra_wire.ResourceClaim)).spec
    found = allocate([one] * 7, CLASSES, [a100s], set(held.devices), matches)
    assert [devices[0][2] for devices in found] == [f"gpu-{n}" for n in (0, 1, 2, 3, 4, 5, 7)]
    assert allocate([one] * 8, CLASSES, [a100s], set(held.devices), matches) is None


def test_a_real_selector_fails_on_an_attribute_that_the_driver_has_dropped(a100s):
    wanted = decode_claim_template(real("manifests/dra-template-cel.yaml", dra_wire.ResourceClaimTemplate)).spec
    with pytest.raises(Unevaluable, match="index"):
        allocate([wanted], CLASSES, [a100s], set(), matches)
    assert allocate([wanted], CLASSES, derived("g4dn.xlarge"), set(), matches) is None
