"""A client for the watchers' reads.

The API server sends lists and events in small chunks. httpx's own transport takes three times as long over a chunk as
urllib3 does, which is more than all else that is done with a pod.
"""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2 as httpx
import urllib3

try:
    from isal import isal_zlib as zlib  # Over twice as fast, on the machines that it is built for.
except ImportError:
    import zlib  # type: ignore[no-redef]

_MOST_CONNECTIONS = 64
"""That are kept for the next watch. There is one for each kind."""
_READ_BYTES = 1 << 16


class BulkClient(httpx.Client):
    def _init_transport(self, *_: Any, **options: Any) -> httpx.BaseTransport:
        """For direct connections. Given a transport as an argument, httpx would no longer heed the proxy variables."""
        return _Transport(options["verify"])


class _Socket(ssl.SSLSocket):
    def makefile(self, mode: Any = "r", *_: Any, **__: Any) -> Any:
        """The usual buffer is smaller than a pod, and each read of the socket gives up the GIL."""
        return super().makefile(mode, _READ_BYTES)


class _Transport(httpx.BaseTransport):
    def __init__(self, tls: ssl.SSLContext) -> None:
        if tls.verify_mode == ssl.CERT_NONE:  # The kubeconfig asked for that.
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        tls.sslsocket_class = _Socket
        self._pool = urllib3.PoolManager(maxsize=_MOST_CONNECTIONS, ssl_context=tls, cert_reqs=tls.verify_mode)

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        limits, is_watch = request.extensions["timeout"], "watch" in request.url.params
        with _as_httpx_errors():
            response = self._pool.urlopen(
                request.method,
                str(request.url.copy_with(userinfo=b"")),
                headers={**request.headers, "accept-encoding": "gzip"},
                timeout=urllib3.Timeout(connect=limits["connect"], read=limits["read"]),
                retries=False,
                redirect=False,
                preload_content=not is_watch,
                decode_content=False,
            )
        headers = httpx.Headers(list(response.headers.items()))
        if is_watch:
            return httpx.Response(response.status, headers=headers, stream=_Events(response))
        if headers.get("Content-Encoding") == "gzip" and (plain := _unzipped(response.data)):
            return httpx.Response(response.status, stream=httpx.ByteStream(plain))
        return httpx.Response(response.status, headers=headers, stream=httpx.ByteStream(response.data))


def _unzipped(body: bytes) -> bytes | None:
    """In one piece, into a buffer of the size that its last bytes state. Anything unusual is left to httpx."""
    size = int.from_bytes(body[-4:], "little")
    try:
        plain = zlib.decompress(body, 16 + zlib.MAX_WBITS, min(size, 1 << 26))
    except zlib.error:  # type: ignore[misc]  # isal declares it as an instance.
        return None
    return plain if len(plain) == size else None


class _Events(httpx.SyncByteStream):
    def __init__(self, response: urllib3.BaseHTTPResponse) -> None:
        self._response = response

    def __iter__(self) -> Iterator[bytes]:
        with _as_httpx_errors():
            if self._response.chunked:
                yield from self._response.read_chunked()
            else:
                yield from iter(lambda: self._response.read1(_READ_BYTES), b"")

    def close(self) -> None:
        """A connection whose answer was read to the end is back in the pool already."""
        self._response.close()
        self._response.release_conn()


@contextmanager
def _as_httpx_errors() -> Iterator[None]:
    try:
        yield
    except urllib3.exceptions.HTTPError as error:
        raise httpx.TransportError(str(error.__cause__ or error)) from error
