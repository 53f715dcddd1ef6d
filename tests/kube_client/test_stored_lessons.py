import random

import pytest
from msgspec.structs import replace

from tests.builders import GPU, ROOT
from trimtab.kube.status_map.lessons import MOST_BYTES, decode_lessons, encode_lessons
from trimtab.model.dra import Attribute, DeviceSlice, SliceDevice
from trimtab.model.errors import Refused
from trimtab.model.frozen import FrozenMap
from trimtab.model.lesson import Lesson
from trimtab.model.pod import Constraints, Owner, Pod, Role, Shape
from trimtab.model.storage import AttachLimits
from trimtab.model.taint import Taint
from trimtab.model.topology import HostPort

MEMORY = FrozenMap({"gpu-0/memory": (80 << 30) * 10**9})
DEVICE = SliceDevice("gpu-0", FrozenMap({"d/index": Attribute("int", "0")}), FrozenMap({"d/memory": "80Gi"}), MEMORY)
AGENT = Shape(FrozenMap({"cpu": 100, "pods": 1}), Constraints(ports=(HostPort("TCP", 9100),)))
LESSON = Lesson(
    node="n",
    created=1_800_000_000,
    revision="lt-1:7",
    allocatable=FrozenMap({"cpu": 3920, GPU: 4}),
    labels=FrozenMap({"team": "ml"}),
    taints=(Taint(GPU, "NoSchedule", "true"),),
    slices=(DeviceSlice("s", "d", "pool", 3, 1, devices=(DEVICE,), counters=MEMORY),),
    limits=AttachLimits("n", FrozenMap({"ebs.csi.aws.com": 25}), migrated=True),
    residents=(
        Pod("ns/agent", AGENT, labels=FrozenMap({"app": "agent"}), owner=Owner("DaemonSet", "agent"), role=Role.DAEMON),
        Pod("ns/proxy", Shape(FrozenMap({"pods": 1})), role=Role.MIRROR),
    ),
    families=("nvidia.com",),
    overrules="0123456789ab",
    orphaned=1_800_003_600,
)
LESSONS = {("g", "p5.4xlarge"): LESSON}


def bulky(groups, own_labels):
    """Nodes with a hundred labels in common, and some that no other has. Every second one has gone."""
    dice, common = random.Random(1), {f"feature.node.kubernetes.io/cpu-cpuid.F{n}": "true" for n in range(100)}
    return {
        (f"group-{n}", "p5.4xlarge"): replace(
            LESSON,
            labels=FrozenMap(common | {f"own-{k}": dice.randbytes(16).hex() for k in range(own_labels)}),
            orphaned=n % 2 or None,
        )
        for n in range(groups)
    }


def test_version_1_stays_readable():
    assert decode_lessons((ROOT / "tests/fixtures/lessons-v1.json").read_text()) == LESSONS


def test_five_hundred_groups_come_back_as_they_were():
    lessons = bulky(500, 20)
    assert decode_lessons(encode_lessons(lessons)) == lessons


def test_where_they_do_not_fit_those_that_no_node_can_teach_again_are_kept():
    lessons = bulky(200, 150)
    text = encode_lessons(lessons)
    assert len(text) <= MOST_BYTES
    assert {key for key, each in lessons.items() if each.orphaned} < decode_lessons(text).keys() < lessons.keys()


@pytest.mark.parametrize("text", ["", "[]", '{"version":2,"zlib":""}', '{"version":1,"zlib":"AAAA"}'])
def test_what_cannot_be_read_is_refused(text):
    with pytest.raises(Refused, match="learned afresh"):
        decode_lessons(text)
