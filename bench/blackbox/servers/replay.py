"""An API server that only lists, watches and stores, for sizes and rates that the real one cannot reach here.

Like the real one it speaks TLS, pages and compresses its lists, and sends each event as one HTTP chunk. Unlike it, it
speaks only JSON and HTTP/1.1, checks nothing and ignores selectors.
"""

import itertools
import json
import re
import ssl
import threading
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

from bench.blackbox.objects.item import Change, Item, Plain, Resource, uid
from bench.blackbox.objects.pods import PODS
from bench.blackbox.servers.history import Expired, History
from tests.rig.certificates import write_certificates
from tests.rig.kube import Json, Kube
from tests.rig.kubeconfigs import write_kubeconfig
from tests.rig.ports import LOOPBACK
from tests.rig.tools import KUBERNETES_VERSION

_PATH = re.compile(r"/apis?/((?:[^/]+/)?v\d\w*)(?:/namespaces/([^/]+))?/(\w+)(?:/([^/]+))?")
_GROUPS = ("v1", "apps", "batch", "policy", "coordination.k8s.io", "resource.k8s.io", "storage.k8s.io")
_OBJECTS_PER_WRITE = 64


class Replay(ThreadingHTTPServer):
    request_queue_size = 128
    flags: Sequence[str] = ("--kube-api-content-type=application/json",)

    def __init__(self, directory: Path, items: Iterable[Item]) -> None:
        super().__init__((LOOPBACK, 0), _Handler)
        self.histories: dict[str, History] = defaultdict(History)
        self.kinds: dict[str, str] = {}
        self.listings: dict[str, tuple[list[tuple[Item, int]], int]] = {}
        """Those that a client is paging through."""
        self.listing_numbers = itertools.count()
        for item in items:
            self.histories[item.resource.plural].seed(item)
            self.kinds[item.resource.plural] = item.resource.kind
            item.json(1)  # Makes its template, which a timed listing would otherwise wait for.

        certificates, url = write_certificates(directory), f"https://{LOOPBACK}:{self.server_port}"
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificates.serving, certificates.serving_key)
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        server = certificates.trusting(url)
        self.kubeconfig = write_kubeconfig(directory / "autoscaler.kubeconfig", server, {"token": "any"})
        self.kube = Kube(url, certificates.authority, "any")

    def apply(self, changes: Sequence[Change]) -> float:
        runs = itertools.groupby(changes, lambda change: change.item.resource.plural)
        return min(self.histories[plural].record(run) for plural, run in runs)

    def apply_unseen(self, change: Change) -> None:
        self.histories[PODS.plural].record([change], unseen=True)


@contextmanager
def replayed(directory: Path, items: Iterable[Item]) -> Iterator[Replay]:
    with Replay(directory, items) as server, closing(server.kube):
        threading.Thread(target=server.serve_forever, args=(0.05,), name="replay", daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: Replay
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(OSError, json.JSONDecodeError):  # The client has gone, perhaps before sending its body.
            super().handle()

    def log_message(self, *_: object) -> None:
        pass

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if path == "/version":
            major, minor, _ = KUBERNETES_VERSION.split(".")
            return self._reply(200, _json(major=major, minor=minor, gitVersion=f"v{KUBERNETES_VERSION}"))
        found = _PATH.fullmatch(path)
        if not found or found[1].partition("/")[0] not in _GROUPS:
            return self._reply(404, _status(404, "NotFound"))
        api_version, namespace, plural, name = found.groups("")
        resource = Resource(self.server.kinds.get(plural, ""), api_version, plural)
        history, options = self.server.histories[plural], dict(parse_qsl(query))
        if self.command in ("POST", "PUT"):
            return self._store(history, resource, namespace, json.loads(sent))
        if self.command != "GET":
            return self._reply(405, _status(405, "MethodNotAllowed"))
        if name:
            return self._get(history, f"{namespace}/{name}".removeprefix("/"))
        if plural == "configmaps":  # Each is asked for by name, and no one who asks that way has any.
            history = History()
        if options.get("watch") in ("true", "1"):
            return self._stream(_watch(history, options))
        page = self._list(history, resource, options)
        if "gzip" in self.headers.get("Accept-Encoding", ""):
            return self._stream(_compressed(page), {"Content-Encoding": "gzip"})
        return self._stream(page)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def _get(self, history: History, key: str, code: int = 200) -> None:
        if key not in history.objects:
            return self._reply(404, _status(404, "NotFound"))
        item, version = history.objects[key]
        return self._reply(code, item.resource.typed(item.json(version)))

    def _store(self, history: History, resource: Resource, namespace: str, body: Json) -> None:
        body.pop("apiVersion", None)
        about = body["metadata"]
        about |= {"name": about.get("name") or about["generateName"]} | ({"namespace": namespace} if namespace else {})
        about.setdefault("uid", uid(about["name"]))
        item = Plain(resource._replace(kind=body.pop("kind", resource.kind)), body)
        history.record([Change(item)])
        self._get(history, item.key, 201 if self.command == "POST" else 200)

    def _list(self, history: History, resource: Resource, options: dict[str, str]) -> Iterator[Sequence[bytes]]:
        number, _, offset = options.get("continue", f"{next(self.server.listing_numbers)}:0").partition(":")
        objects, version = listing = self.server.listings.pop(number, None) or history.snapshot()
        # From its cache, the real server ignores the limit.
        limit = 0 if options.get("resourceVersion") == "0" else int(options.get("limit", 0))
        start, about = int(offset), {"resourceVersion": str(version)}
        end = min(start + limit, len(objects)) if limit else len(objects)
        if end < len(objects):
            self.server.listings[number], about["continue"] = listing, f"{number}:{end}"
        kind = {"kind": f"{resource.kind}List", "apiVersion": resource.api_version} if resource.kind else {}
        yield [_json(**kind, metadata=about, items=[]).removesuffix(b"]}")]
        for first in range(start, end, _OBJECTS_PER_WRITE):
            batch = enumerate(objects[first : min(first + _OBJECTS_PER_WRITE, end)], first)
            yield [b"," * (index > start) + item.json(its_version) for index, (item, its_version) in batch]
        yield [b"]}\n"]

    def _reply(self, code: int, body: bytes) -> None:
        self._begin(code, {"Content-Length": str(len(body))})
        self.wfile.write(body)

    def _stream(self, batches: Iterable[Sequence[bytes]], headers: dict[str, str] | None = None) -> None:
        self._begin(200, {"Transfer-Encoding": "chunked"} | (headers or {}))
        for chunks in batches:
            self.wfile.write(b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in chunks if chunk))
        self.wfile.write(b"0\r\n\r\n")

    def _begin(self, code: int, headers: dict[str, str]) -> None:
        self.send_response(code)
        for name, value in ({"Content-Type": "application/json"} | headers).items():
            self.send_header(name, value)
        self.end_headers()


def _watch(history: History, options: dict[str, str]) -> Iterator[Sequence[bytes]]:
    if options.get("sendInitialEvents"):  # Refused as by a server that lacks the feature, so that the client lists.
        yield [_error(422, "Invalid")]
        return
    version = int(options.get("resourceVersion", 0))
    try:
        yield from history.follow(version, float(options.get("timeoutSeconds", 1800)))
    except Expired:
        yield [_error(410, "Expired")]


def _compressed(batches: Iterable[Sequence[bytes]]) -> Iterator[Sequence[bytes]]:
    gzip = zlib.compressobj(level=1, wbits=31)
    yield from ([gzip.compress(b"".join(batch))] for batch in batches)
    yield [gzip.flush()]


def _error(code: int, reason: str) -> bytes:
    return b'{"type":"ERROR","object":%s}\n' % _status(code, reason)


def _status(code: int, reason: str) -> bytes:
    return _json(kind="Status", apiVersion="v1", status="Failure", reason=reason, message=reason, code=code)


def _json(**fields: object) -> bytes:
    return json.dumps(fields, separators=(",", ":")).encode()
