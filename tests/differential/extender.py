"""A scheduler extender that notes which nodes passed the filters, and rejects them all so that nothing binds."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self

from tests.rig.ports import LOOPBACK

# How the nodes that reached the extender appear in the scheduler's message.
REJECTION = "feasible"


class Extender(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__((LOOPBACK, 0), _Handler)
        # By the pod's uid, the node names of each attempt.
        self.heard: dict[str, list[list[str]]] = {}
        url = f"http://{LOOPBACK}:{self.server_port}"
        self.config = {"urlPrefix": url, "filterVerb": "filter", "nodeCacheCapable": True, "httpTimeout": "60s"}

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, name="extender", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Extender
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        # The scheduler is killed after each cluster, perhaps in the middle of a request.
        with contextlib.suppress(ConnectionError, json.JSONDecodeError):
            super().handle()

    def do_POST(self) -> None:
        arguments = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        names = sorted(arguments["NodeNames"])
        self.server.heard.setdefault(arguments["Pod"]["metadata"]["uid"], []).append(names)
        body = json.dumps({"NodeNames": [], "FailedAndUnresolvableNodes": dict.fromkeys(names, REJECTION)}).encode()
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
