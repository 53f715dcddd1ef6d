"""A door in front of moto that records each call, and gives the replies of AWS that moto never does."""

import json
import threading
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qsl

import httpx2

from tests.rig import replies
from tests.rig.ports import LOOPBACK, NO_TLS

_LOSE = "lose"
_PASS = "pass"


@dataclass(frozen=True)
class Call:
    action: str
    arguments: dict[str, Any]
    signing_region: str
    service: str
    user_agent: str


@dataclass(frozen=True)
class Failure:
    status: int
    code: str
    message: str = ""


@dataclass(frozen=True)
class _Reply:
    status: int
    body: str


class _Server(ThreadingHTTPServer):
    request_queue_size = 64


class Front:
    """A context manager. Replies scripted for one call are used first, in the order given; then standing ones."""

    def __init__(self, upstream: str) -> None:
        self.calls: list[Call] = []
        self._script: dict[str, deque[_Reply | Failure | str]] = defaultdict(deque)
        self._standing: dict[str, Any] = {}
        self._edits: dict[str, Callable[[dict], object]] = {}
        self._upstream = httpx2.Client(base_url=upstream, trust_env=False, timeout=120, verify=NO_TLS)
        self._closed = threading.Event()
        front = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if reply := front._answer(self.command, self.path, dict(self.headers), body):
                    self.send_response(reply.status)
                    self.end_headers()
                    self.wfile.write(reply.body.encode())

            do_GET = do_POST

            def log_message(self, *_: object) -> None:
                pass

        self._server = _Server((LOOPBACK, 0), Handler)
        self.url = f"http://{LOOPBACK}:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), name="front", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()
        self._upstream.close()

    def count(self, action: str) -> int:
        return sum(call.action == action for call in self.calls)

    def reply(self, action: str, body: str, status: int = 200, times: int = 1) -> None:
        self._script[action] += [_Reply(status, body)] * times

    def fail(self, action: str, status: int, code: str, message: str = "", times: int = 1) -> None:
        self._script[action] += [Failure(status, code, message)] * times

    def let_through(self, action: str) -> None:
        self._script[action].append(_PASS)

    def lose_reply(self, action: str) -> None:
        """The call takes effect, and then the connection drops."""
        self._script[action].append(_LOSE)

    def answer(self, action: str, reply: Any) -> None:
        """From now on: a dict as boto3 would return it, a `Failure`, None for moto's own reply, or a function from
        the call's arguments to one of those."""
        self._standing[action] = reply

    def deny(self, *actions: str) -> None:
        for action in actions:
            self.answer(action, Failure(403, "AccessDenied"))

    def amend(self, action: str, edit: Callable[[dict], object]) -> None:
        """From now on, `edit` changes moto's reply in place."""
        self._edits[action] = edit

    def _answer(self, method: str, path: str, headers: dict[str, str], body: bytes) -> _Reply | None:
        self.calls.append(call := _call(path, headers, body))
        step = self._script[call.action].popleft() if self._script[call.action] else self._standing.get(call.action)
        step = step(call.arguments) if callable(step) else step
        if isinstance(step, _Reply):
            return step
        if isinstance(step, Failure):
            return _Reply(step.status, replies.encode_error(call.service, step.code, step.message))
        if isinstance(step, dict):
            return _Reply(200, replies.encode(call.service, call.action, step))
        if call.action == "ReceiveMessage":
            # moto serves one call at a time, so a long poll there would stop all others.
            if self._closed.wait(0.05):
                return None
            body = json.dumps(call.arguments | {"WaitTimeSeconds": 0}).encode()
            del headers["Content-Length"]
        with suppress(httpx2.TransportError, RuntimeError):  # A background call may outlast the test.
            response = self._upstream.request(method, path, headers=headers, content=body)
            return None if step == _LOSE else self._amended(call, _Reply(response.status_code, response.text))
        return None

    def _amended(self, call: Call, reply: _Reply) -> _Reply:
        if call.action not in self._edits or reply.status != 200:
            return reply
        self._edits[call.action](decoded := replies.decode(call.service, call.action, reply.body))
        return _Reply(200, replies.encode(call.service, call.action, decoded))


def _call(path: str, headers: dict[str, str], body: bytes) -> Call:
    region, service = headers["Authorization"].split("/")[2:4]
    if target := headers.get("X-Amz-Target"):
        action, arguments = target.rpartition(".")[2], json.loads(body)
    elif service == "eks":
        action, arguments = "DescribeNodegroup", {"nodegroupName": path.rpartition("/")[2]}
    else:
        arguments = dict(parse_qsl(body.decode()))
        action = arguments.pop("Action")
    return Call(action, arguments, region, service, headers["User-Agent"])
