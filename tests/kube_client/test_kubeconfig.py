"""Which server and credentials are chosen. Nothing here connects."""

import os

import pytest

from tests.rig.kubeconfigs import write_kubeconfig
from trimtab.kube.client.config import load_config
from trimtab.model.errors import BadInput


def kubeconfig(path, port, name="rig"):
    path.parent.mkdir(exist_ok=True)
    return write_kubeconfig(path, {"server": f"https://127.0.0.1:{port}"}, {"tokenFile": "token"}, name)


def test_the_flag_beats_the_variable_which_beats_the_pod_which_beats_home(tmp_path, monkeypatch):
    def port(flag=""):
        return load_config(flag, service_account=str(tmp_path)).cluster.server.rpartition(":")[2]

    monkeypatch.delenv("KUBECONFIG")
    monkeypatch.setenv("HOME", str(tmp_path))
    kubeconfig(tmp_path / ".kube/config", 4)
    assert port() == "4"

    for name in ("token", "namespace"):
        (tmp_path / name).write_text(name)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "3")
    assert port() == "3"

    monkeypatch.setenv("KUBECONFIG", str(kubeconfig(tmp_path / "variable", 2)))
    assert port() == "2"
    assert port(str(kubeconfig(tmp_path / "flag", 1))) == "1"


def test_a_list_is_merged_and_the_first_to_define_something_wins(tmp_path, monkeypatch):
    choice = tmp_path / "choice"
    choice.write_text("current-context: prod")
    files = [
        tmp_path / "absent",
        choice,
        kubeconfig(tmp_path / "a/config", 1, "test"),
        kubeconfig(tmp_path / "b/config", 2, "prod"),
        kubeconfig(tmp_path / "c/config", 3, "prod"),
    ]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, files)))

    config = load_config("")

    assert (config.cluster.server, config.user.token_file) == ("https://127.0.0.1:2", str(tmp_path / "b/token"))


def test_a_missing_file_in_the_variable_never_falls_back_to_the_cluster_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "typo"))
    kubeconfig(tmp_path / ".kube/config", 1)
    with pytest.raises(BadInput, match="typo"):
        load_config("")


def test_a_server_with_no_scheme_is_https(tmp_path):
    path = write_kubeconfig(tmp_path / "config", {"server": "127.0.0.1:1"}, {})
    assert load_config(str(path)).cluster.server == "https://127.0.0.1:1"


CONTEXT = "current-context: a\ncontexts: [{name: a, context: {cluster: b}}]\n"
BROKEN = {
    "empty": ("", "no current context"),
    "not YAML": ("users: [token: hunter2\n\t", "not a valid kubeconfig"),
    "not a mapping": ("- hunter2", "not a valid kubeconfig"),
    "an unknown context": ("current-context: a", "use-context"),
    "an unknown cluster": (CONTEXT, "names 'b', which is not defined"),
    "no server": (CONTEXT + "clusters: [{name: b, cluster: {}}]", "has no server"),
}


@pytest.mark.parametrize(("text", "words"), BROKEN.values(), ids=list(BROKEN))
def test_a_broken_file_is_named_and_never_quoted(tmp_path, text, words):
    path = tmp_path / "config"
    path.write_text(text)
    with pytest.raises(BadInput, match=words) as raised:
        load_config(str(path))
    assert str(path) in str(raised.value)
    assert "hunter2" not in str(raised.value)


def test_a_pod_with_no_token_is_told_to_mount_one(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    with pytest.raises(BadInput, match="automountServiceAccountToken"):
        load_config("", service_account=str(tmp_path))
