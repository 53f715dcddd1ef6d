"""Each way to log in, against the real API server."""

import base64
import shutil
from urllib.parse import urlsplit

import pytest

from tests.rig.kubeconfigs import Plugin, write_kubeconfig
from trimtab.kube.client.api import Api
from trimtab.kube.client.config import load_config
from trimtab.model.errors import Refused, TryLater, Unreachable


@pytest.fixture
def log_in(rig, tmp_path):
    def api(user, **cluster):
        trusted = {"certificate-authority": str(rig.control_plane.certificates.authority)}
        cluster = {"server": rig.control_plane.url} | (cluster or trusted)
        return Api(load_config(str(write_kubeconfig(tmp_path / "config", cluster, user))))

    return api


def works(api):
    return api.get_object("/api/v1/nodes")["kind"] == "NodeList"


@pytest.mark.parametrize("version", ["v1", "v1beta1"])
def test_a_plugin_runs_again_only_once_its_token_has_expired_or_been_refused(rig, log_in, tmp_path, version):
    plugin = Plugin(tmp_path, version)
    api = log_in(plugin.user)

    plugin.answer(token=rig.token(), expirationTimestamp="2001-01-01T00:00:00Z")
    assert works(api)
    assert works(api)
    assert [each["apiVersion"] for each in plugin.requests()] == [f"client.authentication.k8s.io/{version}"] * 2

    plugin.answer(token="revoked")
    with pytest.raises(Refused, match="rejected the credentials"):
        works(api)

    plugin.answer(token=rig.token(), expirationTimestamp="2201-01-01T00:00:00Z")
    assert works(api)
    runs = len(plugin.requests())
    assert works(api)
    assert len(plugin.requests()) == runs


def test_a_plugin_that_fails_is_quoted_and_tried_again(rig, log_in, tmp_path):
    plugin = Plugin(tmp_path)
    api = log_in(plugin.user)
    with pytest.raises(TryLater, match=r"failed .*answer\.json.*run it by hand"):
        works(api)

    plugin.answer()
    with pytest.raises(TryLater, match="printed no token"):
        works(api)

    plugin.answer(token=rig.token())
    assert works(api)

    absent = {"exec": plugin.user["exec"] | {"command": "./absent", "installHint": "get it from the wiki"}}
    with pytest.raises(TryLater, match="get it from the wiki"):
        works(log_in(absent))


def test_a_client_certificate_works_from_files_or_in_line(rig, log_in, tmp_path):
    certificates = rig.control_plane.certificates
    files = {"client-certificate": certificates.client, "client-key": certificates.client_key}
    for path in files.values():
        shutil.copy(path, tmp_path)

    assert works(log_in({field: path.name for field, path in files.items()}))
    assert works(log_in({f"{field}-data": base64.b64encode(files[field].read_bytes()).decode() for field in files}))


def test_a_server_from_another_authority_is_not_trusted(rig, log_in):
    with pytest.raises(Unreachable, match="certificate-authority"):
        works(log_in({"token": rig.token()}, **{"certificate-authority": str(rig.control_plane.certificates.client)}))


def test_a_pod_picks_up_its_rotated_token(rig, tmp_path, monkeypatch):
    server = urlsplit(rig.control_plane.url)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", server.hostname)
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(server.port))
    shutil.copy(rig.control_plane.certificates.authority, tmp_path / "ca.crt")
    (tmp_path / "namespace").write_text("kube-system")
    (tmp_path / "token").write_text("expired")
    api = Api(load_config("", service_account=str(tmp_path)))
    with pytest.raises(Refused, match="rejected the credentials"):
        works(api)

    (tmp_path / "token").write_text(rig.token() + "\n")

    assert works(api)
