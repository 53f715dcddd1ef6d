"""A set-up that cannot work ends with one line, which names the cause and the fix."""

import re
import socket

import pytest

from tests.rig.kubeconfigs import write_kubeconfig
from tests.rig.ports import LOOPBACK, closed_port


def assert_one_line(done, code, cause, fix):
    assert (done.returncode, done.stdout) == (code, ""), done.stderr
    assert re.fullmatch(f"trimtab: .*{cause}.*; .*{fix}.*\n", done.stderr)


def test_no_kubeconfig(rig, tmp_path):
    done = rig.command("run", "--kubeconfig=", env={"KUBECONFIG": None, "HOME": tmp_path})
    assert_one_line(done, 2, "no Kubernetes credentials", "pass --kubeconfig")


def test_a_broken_kubeconfig(rig):
    rig.kubeconfig.write_text("clusters: [")
    assert_one_line(rig.command("run"), 2, "not a valid kubeconfig", "kubectl config view")


def test_an_api_server_that_is_down(rig):
    server = f"https://{LOOPBACK}:{closed_port()}"
    write_kubeconfig(rig.kubeconfig, {"server": server}, {"token": "any"})
    assert_one_line(rig.command("run"), 1, f"cannot reach the API server at {server}", "check that it is up")


def test_a_bad_token(rig):
    rig.control_plane.write_kubeconfig(rig.kubeconfig, "wrong")
    assert_one_line(rig.command("run"), 1, "rejected the credentials", "renew them")


BAD_AWS = {
    "no credentials": ({"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}, 1, "no AWS credentials", "IAM role"),
    "no region": ({"AWS_REGION": None, "AWS_DEFAULT_REGION": None}, 2, "no AWS region", "set AWS_REGION"),
    "endpoint down": ({"AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{closed_port()}"}, 1, "cannot reach AWS", "ENDPOINT"),
}


@pytest.mark.parametrize(("env", "code", "cause", "fix"), BAD_AWS.values(), ids=list(BAD_AWS))
def test_aws_with(rig, env, code, cause, fix):
    assert_one_line(rig.command("run", env=env), code, cause, fix)


def test_a_port_in_use(rig):
    with socket.create_server((LOOPBACK, 0)) as taken:
        address = f"{LOOPBACK}:{taken.getsockname()[1]}"
        assert_one_line(rig.command("run", f"--address={address}"), 1, f"cannot listen on {address}", "--address")


def test_a_namespace_that_does_not_exist(rig):
    done = rig.command("run", "--namespace=typo")
    assert done.returncode == 1
    assert re.match("trimtab: cannot take the Lease.*typo.*--namespace", done.stderr.splitlines()[-1])
