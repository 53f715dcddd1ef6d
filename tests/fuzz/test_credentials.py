"""A credential that is malformed is not quoted in the error about it. HTTP libraries do quote a header they refuse."""

from contextlib import suppress

import pytest

from tests.rig.front import Front
from tests.rig.kubeconfigs import Plugin, write_kubeconfig
from tests.rig.ports import LOOPBACK, closed_port
from trimtab.cloud.aws.session import Session
from trimtab.kube.client.api import Api
from trimtab.kube.client.config import load_config
from trimtab.model.errors import TrimtabError

MALFORMED = ("CANARY\nCANARY", "CANARY\rCANARY", "CANARY\u2019")


@pytest.fixture(scope="module")
def listening():
    """A request is only put together once there is a connection."""
    with Front(f"http://{LOOPBACK}:{closed_port()}") as front:
        yield front.url


def complaint(call):
    with pytest.raises(TrimtabError) as caught:
        call()
    assert "CANARY" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("token", MALFORMED)
@pytest.mark.parametrize("source", ["token", "tokenFile", "exec"])
def test_a_kubernetes_token(listening, tmp_path, source, token):
    (tmp_path / "token").write_text(token)
    (plugin := Plugin(tmp_path)).answer(token=token)
    user = {"token": {"token": token}, "tokenFile": {"tokenFile": "token"}, "exec": plugin.user}[source]
    config = load_config(str(write_kubeconfig(tmp_path / "config", {"server": listening}, user)))
    assert "token" in complaint(lambda: Api(config).get("/version"))


@pytest.mark.parametrize("port", [closed_port(), "no-port"], ids=["closed", "malformed"])
def test_a_password_in_the_servers_url(port):
    config = load_config("", server=f"http://user:CANARY@{LOOPBACK}:{port}")
    complaint(lambda: Api(config).get("/version"))
    with suppress(TrimtabError):
        assert Api(config).server == f"http://{LOOPBACK}:{port}"


@pytest.mark.parametrize("value", MALFORMED)
@pytest.mark.parametrize("variable", ["AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN"])
def test_an_aws_key(listening, monkeypatch, variable, value):
    for name, text in {"AWS_ENDPOINT_URL": listening, variable: value}.items():
        monkeypatch.setenv(name, text)
    assert "credentials" in complaint(lambda: Session().groups())


def test_a_password_in_the_endpoints_url(monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://user:CANARY@{LOOPBACK}:{closed_port()}")
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    complaint(lambda: Session().groups())
