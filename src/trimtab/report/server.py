"""The HTTP server, and the health check's rule."""

import socket
import threading
from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import NamedTuple

from trimtab.model.errors import Refused


class Answer(NamedTuple):
    status: int
    body: bytes
    content_type: str = "text/plain; charset=utf-8"


class Liveness:
    """Fails when the loop has stopped turning, or a leader has gone too long without a plan.

    A standby's loop is checked too: one that hung would still win the Lease, and then hold it doing nothing.
    """

    def __init__(self, now: float, *, max_inactivity: float, max_failing: float, max_startup: float) -> None:
        self._running = max_inactivity, max_failing
        self._limits = (max(max_startup, *self._running),) * 2
        self._stepped = self._planned = now

    def stepped(self, now: float, *, leading: bool, planned: bool) -> None:
        self._stepped = now
        if planned or not leading:
            self._planned = now
        if planned:
            self._limits = self._running

    def check(self, now: float) -> Answer:
        inactivity, failing = self._limits
        if now > self._stepped + inactivity:
            return Answer(500, b"the loop has not run in time")
        if now > self._planned + failing:
            return Answer(500, b"no loop has succeeded in time; see the log")
        return Answer(200, b"OK")


def serve(address: tuple[str, int], pages: Mapping[str, Callable[[], Answer]]) -> None:
    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            page = pages.get(self.path.partition("?")[0])
            try:
                answer = page() if page else Answer(404, f"try {' or '.join(pages)}".encode())
            except Exception as error:
                answer = Answer(500, f"please report this: {error!a}".encode())
            self.send_response(answer.status)
            self.send_header("Content-Type", answer.content_type)
            self.send_header("Content-Length", str(len(answer.body)))
            self.end_headers()
            self.wfile.write(answer.body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    host, port = address
    everywhere = not host and socket.has_dualstack_ipv6()

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if everywhere or ":" in host else socket.AF_INET

        def server_bind(self) -> None:
            if everywhere:
                self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
            TCPServer.server_bind(self)  # HTTPServer's own would also look the host up in DNS.

        def handle_error(self, *_: object) -> None:
            """A client that hangs up is not our problem."""

    try:
        server = Server(address, Handler)
    except OSError as error:
        raise Refused(f"cannot listen on {host}:{port}: {error.strerror}; choose another --address") from error
    threading.Thread(target=server.serve_forever, name="http", daemon=True).start()
