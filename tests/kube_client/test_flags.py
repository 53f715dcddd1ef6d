"""The flags that say how the cluster is reached and the Lease is held, against a server that takes notes."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.rig.kubeconfigs import write_kubeconfig
from tests.rig.ports import LOOPBACK
from trimtab.cli.commands import run
from trimtab.cli.flags.parse import parse
from trimtab.cli.flags.tables import COMMANDS
from trimtab.cli.wiring.cluster import connect_cluster, find_cluster
from trimtab.kube import lease
from trimtab.kube.client import throttle
from trimtab.model.commands import Elected, Lapsed
from trimtab.model.errors import TryLater

COVERED = {
    "kubeconfig",
    "context",
    "kubernetes",
    "kube-client-qps",
    "kube-client-burst",
    "namespace",
    "status-config-map-name",
    "leader-elect-resource-name",
    "leader-elect-lease-duration",
    "leader-elect-renew-deadline",
    "leader-elect-retry-period",
}


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            served.requests.append((self.command, self.path, body and json.loads(body)))
            self.send_response(served.status)
            self.end_headers()
            self.wfile.write(b"{}")

        do_GET = do_PUT = answer

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as served:
        served.requests, served.status, served.url = [], 200, f"http://{LOOPBACK}:{served.server_port}"
        threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        served.shutdown()


class Clock:
    """Stands in for the time module, and for the event that a loop waits on."""

    def __init__(self):
        self.now, self.waits, self.on_wait = 0, [], lambda: None

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.waits.append(seconds)
        self.now += seconds
        self.on_wait()

    def is_set(self):
        return len(self.waits) > 100

    time, wait = monotonic, sleep


def options_for(server, *flags):
    return parse(COMMANDS["run"], [f"--kubernetes={server.url}", *flags])


def test_the_status_is_read_where_the_flags_say(server):
    options = options_for(server, "--namespace=scaling", "--status-config-map-name=ours")
    connect_cluster(find_cluster(options), options).load_state()
    assert server.requests == [("GET", "/api/v1/namespaces/scaling/configmaps/ours", b"")]


def test_a_kubeconfig_beats_the_servers_url(server, tmp_path):
    (path := tmp_path / "config").write_text(
        "{current-context: c, contexts: [{name: c, context: {cluster: k}}], clusters: [{name: k, cluster: {server: 'http://127.0.0.1:1'}}]}"
    )
    assert find_cluster(options_for(server, f"--kubeconfig={path}")).cluster.server == "http://127.0.0.1:1"


def test_requests_beyond_the_burst_wait_their_turn_and_a_lull_restores_it(server, monkeypatch):
    monkeypatch.setattr(throttle, "time", clock := Clock())
    options = options_for(server, "--kube-client-qps=2", "--kube-client-burst=3")
    cluster = connect_cluster(find_cluster(options), options)
    for lull in (0, 0, 0, 0, 0, 60, 0, 0, 0):
        clock.now += lull
        cluster.load_state()
    assert clock.waits == [0, 0, 0, 0.5, 0.5, 0, 0, 0, 0.5]


def test_a_leader_that_cannot_renew_may_write_nothing_past_its_deadline(server, monkeypatch):
    monkeypatch.setattr(lease, "time", clock := Clock())
    timing = "--leader-elect-lease-duration=40s", "--leader-elect-renew-deadline=25s", "--leader-elect-retry-period=7s"
    options = options_for(server, "--leader-elect-resource-name=ours", *timing)
    held, may_write, told = run.lease_for(find_cluster(options), options), [], []

    def cut_off():
        server.status = 500
        try:
            held.require()
            may_write.append(clock.now)
        except TryLater:
            pass

    clock.on_wait = cut_off
    held.run(clock, lambda news: told.append((clock.now, *news)), pytest.fail)

    method, path, body = server.requests[1]
    assert (method, path.rpartition("/")[2], body["spec"]["leaseDurationSeconds"]) == ("PUT", "ours", 40)
    assert (may_write, told) == ([7, 14, 21], [(0, Elected()), (28, Lapsed())])


def test_a_context_can_be_chosen(tmp_path, monkeypatch):
    servers = {"current": f"https://{LOOPBACK}:1", "other": f"https://{LOOPBACK}:2"}
    files = [write_kubeconfig(tmp_path / name, {"server": url}, {"token": "t"}, name) for name, url in servers.items()]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, files)))
    assert find_cluster(parse(COMMANDS["run"], ["--context=other"])).cluster.server == servers["other"]
