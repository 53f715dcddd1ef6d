"""Where calls are sent, as whom, and how they are reported."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.aws.actions import LIST, RESIZE, TEMPLATES
from tests.rig.front import Front
from tests.rig.ports import LOOPBACK
from trimtab.cloud.aws.session import Session
from trimtab.model.errors import BadInput, Refused, TryLater, Unreachable


def override(service, url, region="us-east-1", name="one"):
    return (
        f'[ServiceOverride "{name}"]\n  Service={service}\n  Region={region}\n  URL={url}\n  SigningRegion=us-west-2\n'
    )


def test_cloud_config_redirects_one_service_in_its_own_region(aws, front, connect, tmp_path):
    aws.create_group("cpu", "m5.large")
    config = tmp_path / "cloud.conf"
    with Front(aws.url) as private:
        elsewhere = override("autoscaling", private.url, "eu-west-1", name="two")
        config.write_text("[Global]\n" + override("ec2", private.url) + elsewhere)
        connect(f"--cloud-config={config}").list_groups()

    assert {(c.action, c.signing_region) for c in front.calls if c.service != "pricing"} == {(LIST, "us-east-1")}
    assert (private.calls[0].action, private.calls[0].signing_region) == (TEMPLATES, "us-west-2")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Service=ec2", "not an INI file"),
        (override("ec2", ""), "has no URL"),
        (override("ec2", "http://127.0.0.1") + override("ec2", "http://127.0.0.1", name="two"), "overridden twice"),
    ],
    ids=["no section", "no URL", "twice"],
)
def test_a_broken_cloud_config_is_bad_input(connect, tmp_path, text, words):
    (tmp_path / "cloud.conf").write_text(text)
    with pytest.raises(BadInput, match=words):
        connect(f"--cloud-config={tmp_path / 'cloud.conf'}")


def test_aws_region_beats_the_sdks_own_variable(front, connect, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    connect().list_groups()
    assert [call.signing_region for call in front.calls] == ["eu-west-1"]


def test_with_no_region_set_the_instances_own_is_used(monkeypatch):
    class Metadata(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"us-west-2-lax-1a")

        do_PUT = do_GET

    with HTTPServer((LOOPBACK, 0), Metadata) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        # Set first, so that the lookup can reach nothing but this stand-in.
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", f"http://{LOOPBACK}:{server.server_port}")
        for name in ("AWS_REGION", "AWS_DEFAULT_REGION"):
            monkeypatch.delenv(name)
        with pytest.raises(BadInput, match="no AWS region"):
            Session()
        monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "false")
        assert Session().region == "us-west-2"
        server.shutdown()


def test_every_call_is_reported_with_its_outcome(aws, front, connect):
    aws.create_group("cpu", "m5.large")
    calls = []
    provider = connect(on_call=lambda action, status, _: calls.append((action, status)))
    front.fail(RESIZE, 400, "Throttling")
    front.lose_reply(RESIZE)
    for error in (TryLater, Unreachable):
        with pytest.raises(error):
            provider.resize("cpu", 0, 1)
    assert calls == [(LIST, "success"), (RESIZE, "Throttling"), (LIST, "success"), (RESIZE, "error")]


def test_reads_slow_down_while_aws_throttles(front, connect, monkeypatch):
    monkeypatch.delenv("AWS_RETRY_MODE")
    connect().list_groups()
    assert "retry-mode#adaptive" in front.calls[0].user_agent


def test_a_role_that_cannot_be_assumed_is_not_blamed_on_its_permissions(front, connect, monkeypatch, tmp_path):
    profiles = tmp_path / "config"
    profiles.write_text(
        "[default]\nrole_arn=arn:aws:iam::123456789012:role/autoscaler\nsource_profile=own\n"
        "[profile own]\naws_access_key_id=testing\naws_secret_access_key=testing\n"
    )
    monkeypatch.setenv("AWS_CONFIG_FILE", str(profiles))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    front.reply("AssumeRole", "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>", 403)
    with pytest.raises(Refused, match=r"sts:AssumeRole .* trust policy"):
        connect().list_groups()
