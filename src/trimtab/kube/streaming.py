"""A transport for watches. The API server sends each event as a chunk of its own, and httpx's own transport takes
three times as long over a chunk as urllib3 does, which is more than all else that is done with the event."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.request import getproxies, proxy_bypass

import httpx2 as httpx
import urllib3

_MOST_CONNECTIONS = 64
"""That are kept for the next watch. There is one for each kind."""
_READ_BYTES = 1 << 16


def streaming_transport(server: httpx.URL, tls: ssl.SSLContext) -> httpx.BaseTransport | None:
    """None where there is a proxy to go through, which is left to httpx."""
    proxied = getproxies().keys() & {server.scheme, "all"} and not proxy_bypass(server.netloc.decode())
    return None if proxied else _Transport(tls)


class _Transport(httpx.BaseTransport):
    def __init__(self, tls: ssl.SSLContext) -> None:
        if tls.verify_mode == ssl.CERT_NONE:  # The kubeconfig asked for that.
            urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        self._pool = urllib3.PoolManager(maxsize=_MOST_CONNECTIONS, ssl_context=tls, cert_reqs=tls.verify_mode)

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        limits = request.extensions["timeout"]
        with _as_httpx_errors():
            response = self._pool.urlopen(
                request.method,
                str(request.url.copy_with(userinfo=b"")),
                headers=dict(request.headers),
                timeout=urllib3.Timeout(connect=limits["connect"], read=limits["read"]),
                retries=False,
                redirect=False,
                preload_content=False,
                decode_content=False,
            )
        return httpx.Response(response.status, headers=list(response.headers.items()), stream=_Body(response))


class _Body(httpx.SyncByteStream):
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
