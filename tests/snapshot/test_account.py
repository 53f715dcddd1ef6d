"""What the controller says of itself in the status ConfigMap."""

import random

from tests.builders import NOW, ROOT, group
from trimtab.kube.status_map.account import KEY, Account, read_account
from trimtab.model.group import Listing
from trimtab.model.memory import Memory, Resizing, Unmovable
from trimtab.model.policy import Policy
from trimtab.model.reasons import Why

POLICY, CLOUD = Policy(max_nodes_total=7), Listing((group("m5.large"),))


def noise(size):
    return random.Random(0).randbytes(size).hex()


def stored(memory, cloud=CLOUD, data=None):
    Account(POLICY, ()).write(data := data or {}, cloud, memory, NOW)
    return read_account(data)[0]


def test_a_purchase_that_is_about_to_be_sent_counts_in_its_groups_size():
    account = stored(Memory(resizes={"m5.large": Resizing(0, 3, NOW)}))
    assert (account.policy, account.at, account.cloud.groups[0].size) == (POLICY, NOW, 3)


def test_where_room_is_short_findings_go_first_then_the_groups_and_then_all():
    memory = Memory(unneeded_since={"a": NOW}, unmovable={"b": Unmovable(Why.NO_PLACE("p"), (noise(9000),), 1, NOW)})
    large = Listing((group("m5.large", members=[noise(9000)]),))
    tight = {"other": "x" * ((600 << 10) - 5000)}
    assert stored(memory).memory == memory
    assert stored(memory, data=dict(tight)).memory == Memory(unneeded_since={"a": NOW})
    assert (stored(memory, data=dict(tight)).cloud, stored(memory, large, dict(tight)).cloud) == (CLOUD, Listing())
    assert stored(memory, data={"other": "x" * (600 << 10), KEY: "the last one"}) is None


def test_an_account_of_the_first_release_is_read():
    account, _ = read_account({KEY: (ROOT / "tests/fixtures/controller-v1.txt").read_text()})
    assert (account.policy.max_nodes_total, account.memory.unneeded_since) == (7, {"a": NOW})
    assert [each.name for each in account.cloud.groups] == ["m5.large"]


def test_an_account_that_cannot_be_read_is_passed_over_with_a_word():
    account, [note] = read_account({KEY: "bm9uc2Vuc2U="})
    assert (account, note.startswith("trimtab-controller in the status ConfigMap cannot be read")) == (None, True)
