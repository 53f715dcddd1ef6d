"""HTTP to the API server, with its failures put into the model's terms."""

import ssl
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from typing import Any, Generic, TypeVar

import httpx2 as httpx
import msgspec
from lightkube import SingleConfig
from lightkube.config.client_adapter import verify_cluster
from lightkube.config.models import User

from trimtab.kube.client.auth import authenticator
from trimtab.kube.client.throttle import Throttle
from trimtab.kube.codec.nesting import decode_json, pruned
from trimtab.model.credentials import without_password
from trimtab.model.errors import BadInput, Forbidden, NotFound, Refused, TrimtabError, TryLater, Unreachable

PAGE_SIZE = 500
T = TypeVar("T")


class Conflict(TryLater):
    pass


class Expired(TryLater):
    """The server no longer has the version that a watch or a listing wanted to go on from."""


class _ListMeta(msgspec.Struct, rename="camel"):
    resource_version: str = ""
    more: str = msgspec.field(default="", name="continue")


class Page(msgspec.Struct, Generic[T]):
    metadata: _ListMeta
    items: list[T] | None = None


class Status(msgspec.Struct):
    code: int = 0
    message: str = ""


def failure(code: int, message: str) -> TrimtabError:
    message = message.partition("\n")[0]  # A refused edit of a pod goes on with a diff, which shows its environment.
    if code == 401:
        return Refused("the API server rejected the credentials; renew them, or check --kubeconfig")
    if code == 403:
        return Forbidden(f"{message}; grant that in the service account's role")
    kinds: dict[int, type[TrimtabError]] = {404: NotFound, 409: Conflict, 410: Expired, 429: TryLater}
    return kinds.get(code, Unreachable if code >= 500 else Refused)(f"the API server answered {code}: {message}")


def _tls(config: SingleConfig, user: User) -> ssl.SSLContext:
    context = verify_cluster(config.cluster, user, config.abs_file)
    # Python 3.13 turns this on, and it rejects the authorities of older clusters, which Go's clients accept.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


class Api:
    def __init__(
        self,
        config: SingleConfig,
        *,
        timeout: float = 30,
        before_write: Callable[[], None] = lambda: None,
        throttle: Throttle | None = None,
        client: type[httpx.Client] = httpx.Client,
    ) -> None:
        user = config.user or User()
        self.server = without_password(config.cluster.server)
        self._before_write = before_write
        self._await_turn = throttle.wait if throttle else lambda: None
        try:
            self._http = client(
                base_url=config.cluster.server,
                verify=_tls(config, user),
                auth=authenticator(user),
                timeout=httpx.Timeout(timeout, connect=min(timeout, 10)),
                headers={"User-Agent": "trimtab", "Accept": "application/json"},
            )
        except (OSError, ValueError, httpx.InvalidURL) as error:
            raise BadInput(f"the kubeconfig's server or certificates cannot be used: {error}; fix them") from error

    def get(self, path: str, params: Mapping[str, str | int] | None = None) -> bytes:
        self._await_turn()
        with self._open("GET", path, params=params) as response:
            return response.read()

    def get_object(self, path: str) -> dict[str, Any]:
        return self._parse(pruned(self.get(path)), dict[str, Any])

    def write(self, method: str, path: str, body: Mapping[str, Any]) -> None:
        self._await_turn()
        self._before_write()
        with self._open(method, path, json=body) as response:
            response.read()

    def review(self, path: str, body: Mapping[str, Any]) -> dict[str, Any]:
        """A question that is sent as a POST, though the server stores nothing."""
        with self._open("POST", path, json=body) as response:
            return self._parse(response.read(), dict[str, Any])

    def pages(self, path: str, params: Mapping[str, str] | None = None, of: Any = msgspec.Raw) -> Iterator[Page[Any]]:
        """The items are parsed as `of`. In a page where one cannot be, all are left as JSON."""
        more = ""
        while True:
            body = self.get(path, {**(params or {}), "limit": PAGE_SIZE, "continue": more})
            try:
                page = decode_json(body, Page[of])
            except msgspec.DecodeError:
                page = self._parse(body, Page[msgspec.Raw])
            yield page
            if not (more := page.metadata.more):
                return

    def stream(self, path: str, params: Mapping[str, str | int], timeout: float) -> Iterator[list[bytes]]:
        """Whole lines, as many as have arrived. The first batch is empty, and says that the stream is open."""
        with self._open("GET", path, params=params, timeout=httpx.Timeout(timeout, connect=10)) as response:
            yield []
            rest = b""
            for chunk in response.iter_bytes():
                lines = BytesIO(rest + chunk).readlines()  # Several times as fast as `split`.
                rest = lines.pop() if lines and not lines[-1].endswith(b"\n") else b""
                if lines:
                    yield lines

    def _parse(self, body: bytes, kind: type[T]) -> T:
        try:
            return decode_json(body, kind)
        except msgspec.DecodeError as error:
            raise Unreachable(f"{self.server} does not answer like an API server; check --kubeconfig") from error

    @contextmanager
    def _open(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, path, **options) as response:
                if not response.is_success:
                    try:
                        message = decode_json(response.read(), Status).message
                    except msgspec.DecodeError:
                        message = response.reason_phrase
                    raise failure(response.status_code, message)
                yield response
        except httpx.HTTPError as error:
            cause = str(error) or type(error).__name__
            fix = (
                "check the kubeconfig's certificate-authority"
                if "CERTIFICATE_VERIFY_FAILED" in cause
                else "check that it is up and that the kubeconfig names the right one"
            )
            raise Unreachable(f"cannot reach the API server at {self.server} ({cause}); {fix}") from error
