"""The watchers' client is faster than httpx's own, and must otherwise behave as it does."""

import gzip
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx2 as httpx
import pytest

from trimtab.kube.client import bulk
from trimtab.kube.client.api import Api
from trimtab.kube.client.config import load_config
from trimtab.model.errors import NotFound, Unreachable

ZIPPED = gzip.compress(b'{"a":1}')

ANSWERS = {
    "plain": (200, "", b"{}", b"{}"),
    "zipped": (200, "gzip", ZIPPED, b'{"a":1}'),
    "zipped, in capitals": (200, "GZIP", ZIPPED, b'{"a":1}'),
    "zipped in two parts": (200, "gzip", gzip.compress(b"[1,") + gzip.compress(b"2]"), b"[1,2]"),
    "cut short": (200, "gzip", ZIPPED[:-8], Unreachable),
    "not zipped after all": (200, "gzip", b'{"a":1}', Unreachable),
    "a refusal with no body": (404, "gzip", b"", NotFound),
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        code, encoding, body = self.server.answer
        self.send_response(code)
        if encoding:
            self.send_header("Content-Encoding", encoding)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.mark.parametrize("client", [httpx.Client, bulk.BulkClient])
@pytest.mark.parametrize(("code", "encoding", "body", "expected"), ANSWERS.values(), ids=list(ANSWERS))
def test_an_answer_is_read_alike(client, code, encoding, body, expected):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answer = code, encoding, body
        threading.Thread(target=server.handle_request, daemon=True).start()
        api = Api(load_config("", server=f"http://127.0.0.1:{server.server_port}"), client=client)
        if isinstance(expected, bytes):
            assert api.get("/") == expected
        else:
            with pytest.raises(expected):
                api.get("/")


@pytest.mark.parametrize(
    ("no_proxy", "host", "direct"),
    [
        ("", "api.test", False),
        ("api.test", "api.test", True),
        (".api.test", "api.test", False),
        ("10.0.0.0/8", "10.100.0.1", True),
    ],
)
def test_watches_take_the_same_route_as_writes(monkeypatch, no_proxy, host, direct):
    """It also fails if httpx stops calling the method that is overridden. No request is sent."""
    monkeypatch.setenv("HTTPS_PROXY", "http://proxy.test")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    client = Api(load_config("", server=f"https://{host}"), client=bulk.BulkClient)._http

    assert isinstance(client._transport_for_url(client.base_url), bulk._Transport) == direct
