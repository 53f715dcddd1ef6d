"""`pause`, `resume` and `forget`, on a status ConfigMap in memory."""

import pytest

from trimtab.cli.commands import controls
from trimtab.kube.status_map.controls import KEY, read_controls


class Status(dict):
    def edit_status(self, change):
        change({"data": self})

    @property
    def pauses(self):
        return {(each.group, each.direction) for each in read_controls(self.get(KEY)).pauses}


@pytest.fixture
def status(monkeypatch):
    data = Status({"status": "nodeGroups: [{name: gpu}, {name: cpu}]", "trimtab-state": "{}"})
    monkeypatch.setattr(controls, "find_cluster", lambda _: None)
    monkeypatch.setattr(controls, "connect_cluster", lambda *_: data)
    return data


def test_pauses_add_up_and_come_off_one_by_one(trimtab, status):
    assert trimtab("pause", "gpu").out == "Paused scale-up and scale-down of gpu until resumed\n"
    trimtab("pause", "--direction=down", "gpu", "cpu")
    assert status.pauses == {("gpu", "up"), ("gpu", "down"), ("cpu", "down")}
    trimtab("resume", "gpu", "--direction=down")
    assert status.pauses == {("gpu", "up"), ("cpu", "down")}
    assert trimtab("resume").out == "Nothing is paused.\n"


def test_a_pause_that_has_run_out_is_dropped(trimtab, status):
    status[KEY] = '{"version":1,"pauses":[{"direction":"up","until":1}]}'
    trimtab("pause", "gpu", "--direction=down", "--for=90m")
    assert status.pauses == {("gpu", "down")}


def test_resume_replaces_controls_that_cannot_be_read(trimtab, status):
    status[KEY] = "{"
    trimtab("resume")
    assert status.pauses == set()


def test_each_request_to_forget_is_new_and_replaces_the_last(trimtab, status):
    ids = []
    for _ in range(2):
        assert "the template of gpu" in trimtab("forget", "template", "gpu").out
        [reset] = read_controls(status[KEY]).resets
        ids.append(reset.id)
    assert ids[0] != ids[1]


def test_a_config_map_that_no_trimtab_writes_to_earns_a_warning(trimtab, status):
    del status["trimtab-state"]
    result = trimtab("pause")
    assert (result.code, "check --namespace" in result.err) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["pause", "gpus"], "did you mean gpu?"),
        (["pause", ""], "there is no group ''"),
        (["pause", "--for=1"], "like 30s"),
        (["resume", "gpu"], "all groups are paused"),
        (["forget"], "say what to forget"),
        (["forget", "gpu"], "say what to forget"),
    ],
)
def test_a_mistake_changes_nothing(trimtab, status, arguments, said):
    trimtab("pause")
    before, result = dict(status), trimtab(*arguments)
    assert (result.code, said in result.err, status) == (2, True, before)
