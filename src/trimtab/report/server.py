"""/metrics and /health-check."""

import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest

from trimtab.model.duration import format_duration
from trimtab.model.errors import Refused


class Liveness:
    """Fails when the loop has stopped turning, or a leader has gone too long without a plan."""

    def __init__(self, *, max_inactivity: float, max_failing: float, max_startup: float) -> None:
        self._inactivity, self._failing = max_inactivity, max_failing
        self._startup = max(max_startup, max_inactivity, max_failing)
        now = time.monotonic()
        self._step_by = self._plan_by = now + self._startup

    def stepped(self, now: float, *, leading: bool, planned: bool) -> None:
        self._step_by = now + self._inactivity
        if planned or not leading:
            self._plan_by = now + (self._failing if planned else self._startup)

    def problem(self, now: float) -> str:
        if now > self._step_by:
            return f"the loop has not run for {format_duration(self._inactivity)}"
        return "no loop has succeeded in time; see the log" if now > self._plan_by else ""


def serve(address: tuple[str, int], registry: CollectorRegistry, liveness: Liveness) -> None:
    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                self._answer(200, generate_latest(registry))
            elif path == "/health-check":
                problem = liveness.problem(time.monotonic())
                self._answer(500 if problem else 200, (problem or "OK").encode())
            else:
                self._answer(404, b"try /metrics or /health-check")

        def _answer(self, status: int, body: bytes) -> None:
            self.send_response(status)
            self.send_header("Content-Type", CONTENT_TYPE_PLAIN_0_0_4)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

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
