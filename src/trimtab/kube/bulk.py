"""A transport for the watchers' reads.

The API server sends lists and events in small chunks. httpx's own transport takes three times as long over a chunk as
urllib3 does, which is more than all else that is done with a pod.
"""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx2 as httpx
import urllib3

try:
    from isal import isal_zlib as zlib  # Over twice as fast, on the machines that it is built for.
except ImportError:
    import zlib  # type: ignore[no-redef]

_MOST_CONNECTIONS = 64
"""That are kept for the next watch. There is one for each kind."""
_READ_BYTES = 1 << 16


def bulk_transport(server: httpx.URL, tls: ssl.SSLContext) -> httpx.BaseTransport | None:
    """None where there is a proxy to go through, which is left to httpx."""
    proxied = getproxies().keys() & {server.scheme, "all"} and not proxy_bypass(server.netloc.decode())
    return None if proxied else _Transport(tls)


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
        zipped = headers.pop("Content-Encoding", "") == "gzip"
        return httpx.Response(
            response.status, stream=httpx.ByteStream(_unzipped(response.data) if zipped else response.data)
        )


def _unzipped(body: bytes) -> bytes:
    """In one piece, into a buffer of the size that its last bytes state."""
    try:
        return zlib.decompress(body, 16 + zlib.MAX_WBITS, min(int.from_bytes(body[-4:], "little"), 1 << 26))
    except zlib.error as error:  # type: ignore[misc]  # isal declares it as an instance.
        raise httpx.DecodingError(str(error)) from error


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
