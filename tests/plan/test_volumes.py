import pytest

from tests.builders import GPU, TAG, ZONE, bought, decide, decode, group, kept, node, pod, refusals, removed
from trimtab.model.objects import Replace
from trimtab.model.storage import VolumeClaim

EBS, EBS_ZONE = "ebs.csi.aws.com", "topology.ebs.csi.aws.com/zone"
GROUPS = [group(zone, "r5.xlarge", zones=zone) for zone in "abc"]
BIG = {"cpu": 3}


def claim(name, volume="", **spec):
    annotations = {"pv.kubernetes.io/bind-completed": "yes"} if volume else {}
    metadata = {"name": name, "namespace": "ns", "annotations": annotations}
    return decode("PersistentVolumeClaim", {"metadata": metadata, "spec": {"volumeName": volume} | spec})


def volume(name, key=None, value=None, labels=None, **spec):
    terms = [{"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]}]
    spec = spec or {"csi": {"driver": EBS, "volumeHandle": name}}
    spec |= {"nodeAffinity": {"required": {"nodeSelectorTerms": terms}}} if key else {}
    return decode("PersistentVolume", {"metadata": {"name": name, "labels": labels or {}}, "spec": spec})


def storage_class(provisioner=EBS, mode="WaitForFirstConsumer", **fields):
    body = {"metadata": {"name": "class"}, "provisioner": provisioner, "volumeBindingMode": mode}
    return decode("StorageClass", body | fields)


def mounting(name, *claims, requests=None, **details):
    volumes = [{"name": each, "persistentVolumeClaim": {"claimName": each}} for each in claims or [name]]
    return pod(name, requests, volumes=volumes, **details)


def waiting(*names, **details):
    return [[claim(name, storageClassName="class"), mounting(name, **details)] for name in names]


IN_B = {
    "node affinity": volume("v", EBS_ZONE, "us-east-1b"),
    "zone label": volume("v", labels={ZONE: "us-east-1b"}),
    "in-tree": volume("v", ZONE, "us-east-1b", awsElasticBlockStore={"volumeID": "vol-1"}),
}


@pytest.mark.parametrize("zonal", IN_B.values(), ids=list(IN_B))
def test_a_bound_volume_picks_its_zone_with_no_tag(zonal):
    assert bought(decide(GROUPS, zonal, claim("p", "v"), mounting("p"))) == {"b": 1}


def test_a_claim_that_waits_for_its_pod_keeps_to_the_allowed_topologies():
    allowed = [{"matchLabelExpressions": [{"key": EBS_ZONE, "values": ["us-east-1c"]}]}]
    assert bought(decide(GROUPS, storage_class(allowedTopologies=allowed), waiting("x", "y"))) == {"c": 1}


def test_replicas_with_a_claim_each_share_one_shape():
    (booking,) = decide(GROUPS, storage_class(), waiting(*"wxyz")).scale_up[0].bookings
    assert list(booking.seats.values()) == [4]


@pytest.mark.parametrize(
    "objects", [[mounting("p")], [storage_class(mode="Immediate"), waiting("p")]], ids=["missing", "unbound"]
)
def test_no_node_is_bought_for_a_claim_that_is_not_ready(objects):
    assert refusals(decide(GROUPS, objects)) == {"": "ClaimNotReady"}


def test_free_volumes_are_each_counted_once():
    free = [volume(name, ZONE, "us-east-1b", storageClassName="class") for name in "uv"]
    decided = decide(GROUPS, storage_class("kubernetes.io/no-provisioner"), free, waiting(*"xyz", requests=BIG))
    assert (bought(decided), refusals(decided)["b"]) == ({"b": 2}, "NoVolumeAvailable")


def test_a_read_write_once_pod_claim_gets_one_node_however_many_want_it():
    shared = volume("v"), claim("c", "v", accessModes=["ReadWriteOncePod"])
    decided = decide(GROUPS, *shared, mounting("x", "c", requests=BIG), mounting("y", "c", requests=BIG))
    assert (bought(decided), refusals(decided)["a"]) == ({"a": 1}, "VolumeInUse")


def test_attach_limits_are_learned_from_a_node():
    drivers = [{"name": EBS, "allocatable": {"count": 2}}]
    limits = decode("CSINode", {"metadata": {"name": "n"}, "spec": {"drivers": drivers}})
    decided = decide(
        [group("r5.xlarge", members="n")], node("n", "r5.xlarge"), limits, storage_class(), waiting(*"vwxyz")
    )
    assert [len(each) for each in decided.scale_up[0].nodes] == [2, 1]


def test_a_driver_that_tracks_capacity_cannot_be_evaluated():
    driver = decode("CSIDriver", {"metadata": {"name": EBS}, "spec": {"storageCapacity": True}})
    assert refusals(decide(GROUPS, driver, storage_class(), waiting("p"))) == {"": "UnsupportedConstraint"}


@pytest.mark.parametrize(("zone", "gone"), [("a", ["n"]), ("b", [])])
def test_a_pod_moves_only_within_its_volumes_zone(zone, gone):
    stored = volume("v", ZONE, "us-east-1a"), claim("p", "v", accessModes=["ReadWriteOncePod"]), mounting("p", on="n")
    assert removed(decide([group("m5.xlarge", members="n")], node("n"), node("other", zone=zone), *stored)) == gone


def test_without_access_to_claims_their_pods_are_left_alone_and_others_are_served():
    cluster = node("n"), node("other"), mounting("old", on="n"), mounting("new"), pod("plain", {GPU: 1})
    groups = [group("m5.xlarge", members="n"), group("g5.xlarge")]
    decided = decide(groups, *cluster, Replace(VolumeClaim, (), "it is forbidden"))
    assert (bought(decided), refusals(decided)) == ({"g5.xlarge": 1}, {"": "UnsupportedConstraint"})
    assert kept(decided)["n"] == "UnsupportedConstraint"
    assert "volume claims: turned off, because it is forbidden" in map(str, decided.oddities)


def test_ephemeral_storage_comes_from_the_root_volume_unless_a_tag_says():
    small, large = group("a", "m5.xlarge", disk_gib=20), group("b", "m5.xlarge", disk_gib=200)
    hungry = pod("p", {"ephemeral-storage": "100Gi"})
    assert bought(decide([small, large], hungry)) == {"b": 1}
    tagged = group("a", "m5.xlarge", tags={f"{TAG}resources/ephemeral-storage": "500Gi"})
    assert bought(decide([tagged, large], hungry)) == {"a": 1}


def test_pods_that_share_a_claim_yet_to_be_provisioned_stay_in_one_zone():
    shared = storage_class(), claim("c", storageClassName="class", accessModes=["ReadWriteOnce"])
    sharers = [mounting(name, "c", requests=BIG) for name in "xyz"]
    assert bought(decide(GROUPS, *shared, sharers, balance_similar_node_groups=True)) == {"a": 3}
