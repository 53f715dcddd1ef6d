"""The HTTP server on --address. Each request has a thread, so that a slow page holds up no other."""

import re
import socket
import threading
from collections.abc import Callable, Mapping
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import NamedTuple
from urllib.parse import parse_qsl

from trimtab.model.errors import Refused

_LOOPBACK_HOST = re.compile(r"(localhost|127(\.[0-9]{1,3}){3}|\[::1\])(:[0-9]{1,5})?", re.IGNORECASE)


class Answer(NamedTuple):
    status: int
    body: bytes
    content_type: str = "text/plain; charset=utf-8"


class Request(NamedTuple):
    query: Mapping[str, str] = {}
    is_local: bool = True


def _is_local(peer: str, headers: Message) -> bool:
    """It was sent from this host, and meant for it.

    A web page can have its own name resolve to loopback, but cannot set the Host header. A service mesh's sidecar
    passes on outside requests from another address in 127/8, and other proxies own up in a header."""
    from_here = peer.removeprefix("::ffff:") in ("127.0.0.1", "::1")
    proxied = any(name in headers for name in ("Forwarded", "X-Forwarded-For"))
    return from_here and not proxied and bool(_LOOPBACK_HOST.fullmatch(headers.get("Host", "")))


def serve(address: tuple[str, int], pages: Mapping[str, Callable[[Request], Answer]]) -> None:
    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path, _, query = self.path.partition("?")
            try:
                request = Request(dict(parse_qsl(query)), _is_local(self.client_address[0], self.headers))
                answer = pages[path](request) if path in pages else Answer(404, f"try {' or '.join(pages)}".encode())
            except Exception as error:
                answer = Answer(500, f"please report this: {error!a}".encode())
            self.send_response(answer.status)
            self.send_header("Content-Type", answer.content_type)
            self.send_header("Content-Length", str(len(answer.body)))
            self.send_header("Cache-Control", "no-store")
            self.send_header("X-Content-Type-Options", "nosniff")
            self.send_header("X-Frame-Options", "DENY")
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
