"""A door in front of moto that records each call, and gives the replies of AWS that moto never does."""

import threading
from collections import defaultdict, deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self
from urllib.parse import parse_qsl

import httpx2

from tests.rig.ports import LOOPBACK

_EC2_ACTIONS = ("DescribeInstanceTypes", "DescribeLaunchTemplateVersions")


@dataclass(frozen=True)
class Call:
    action: str
    arguments: dict[str, str]
    signing_region: str


@dataclass(frozen=True)
class _Reply:
    status: int
    body: str


_PASS = "pass"
_LOSE = "lose"


class Front:
    """A context manager. Scripted replies are used in the order given; then calls go through."""

    def __init__(self, upstream: str) -> None:
        self.calls: list[Call] = []
        self._script: dict[str, deque[_Reply | str]] = defaultdict(deque)
        self._upstream = httpx2.Client(base_url=upstream, trust_env=False, timeout=120)
        front = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"]))
                if reply := front._answer(dict(self.headers), body):
                    self.send_response(reply.status)
                    self.end_headers()
                    self.wfile.write(reply.body.encode())

            def log_message(self, *_: object) -> None:
                pass

        self._server = ThreadingHTTPServer((LOOPBACK, 0), Handler)
        self.url = f"http://{LOOPBACK}:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), name="front", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
        self._upstream.close()

    def count(self, action: str) -> int:
        return sum(call.action == action for call in self.calls)

    def reply(self, action: str, body: str, status: int = 200, times: int = 1) -> None:
        self._script[action] += [_Reply(status, body)] * times

    def fail(self, action: str, status: int, code: str, message: str = "", times: int = 1) -> None:
        error = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"
        ec2 = action in _EC2_ACTIONS
        body = f"<Response><Errors>{error}</Errors></Response>" if ec2 else f"<ErrorResponse>{error}</ErrorResponse>"
        self.reply(action, body, status, times)

    def let_through(self, action: str) -> None:
        self._script[action].append(_PASS)

    def lose_reply(self, action: str) -> None:
        """The call takes effect, and then the connection drops."""
        self._script[action].append(_LOSE)

    def _answer(self, headers: dict[str, str], body: bytes) -> _Reply | None:
        arguments = dict(parse_qsl(body.decode()))
        action = arguments.pop("Action")
        self.calls.append(Call(action, arguments, headers["Authorization"].split("/")[2]))
        step = self._script[action].popleft() if self._script[action] else _PASS
        if isinstance(step, _Reply):
            return step
        response = self._upstream.post("/", headers=headers, content=body)
        return None if step == _LOSE else _Reply(response.status_code, response.text)
