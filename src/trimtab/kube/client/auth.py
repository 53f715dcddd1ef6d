"""Bearer tokens that expire. lightkube's own lack the v1 exec protocol, and renew only after a refusal."""

import json
import math
import os
import subprocess
import threading
import time
from collections.abc import Callable, Generator
from pathlib import Path

import httpx2 as httpx
from lightkube import ConfigError
from lightkube.config.client_adapter import user_auth
from lightkube.config.models import User, UserExec

from trimtab.kube.codec.times import parse_time
from trimtab.model.credentials import fits_a_header
from trimtab.model.errors import BadInput, TryLater

_REREAD_AFTER = 60


class RenewingToken(httpx.Auth):
    def __init__(self, fetch: Callable[[], tuple[str, float]]) -> None:
        self._fetch = fetch
        self._lock = threading.Lock()
        self._token, self._good_until = "", -math.inf

    def _header(self, rejected: str | None = None) -> str:
        with self._lock:
            if time.time() >= self._good_until or rejected == f"Bearer {self._token}":
                self._token, self._good_until = self._fetch()
            if not fits_a_header(self._token):
                self._good_until = -math.inf
                raise TryLater("the Kubernetes token is empty or has a stray character, such as a line break; renew it")
            return f"Bearer {self._token}"

    def auth_flow(self, request: httpx.Request) -> Generator[httpx.Request, httpx.Response, None]:
        request.headers["Authorization"] = sent = self._header()
        response = yield request
        if response.status_code == 401:
            request.headers["Authorization"] = self._header(rejected=sent)
            yield request


def authenticator(user: User) -> httpx.Auth | None:
    if path := user.token_file:
        return RenewingToken(lambda: _from_file(path))
    if (plugin := user.exec) and not user.token:
        return RenewingToken(lambda: _from_plugin(plugin))
    if token := user.token:
        return RenewingToken(lambda: (token.strip(), math.inf))
    try:
        return user_auth(user)
    except ConfigError as error:
        raise BadInput(f"the kubeconfig's user cannot be used: {error}; switch to an exec plugin") from error


def _from_file(path: str) -> tuple[str, float]:
    try:
        return Path(path).read_text(errors="replace").strip(), time.time() + _REREAD_AFTER
    except OSError as error:
        raise TryLater(f"cannot read the token file {path}: {error.strerror}; check that it is mounted") from error


def _from_plugin(plugin: UserExec) -> tuple[str, float]:
    request = {"apiVersion": plugin.apiVersion, "kind": "ExecCredential", "spec": {"interactive": False}}
    env = os.environ | {each.name: each.value for each in plugin.env or ()}
    named = f"the kubeconfig's credential plugin {plugin.command!r}"
    try:
        done = subprocess.run(
            [plugin.command, *(plugin.args or ())],
            env=env | {"KUBERNETES_EXEC_INFO": json.dumps(request)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
            check=True,
        )
        status = json.loads(done.stdout)["status"]
        expiry = status.get("expirationTimestamp")
        return str(status["token"]), parse_time(expiry) - 10 if expiry else math.inf
    except OSError as error:
        raise TryLater(f"cannot run {named}: {error.strerror}; {plugin.installHint or 'install it'}") from error
    except subprocess.SubprocessError as error:
        said = (getattr(error, "stderr", None) or b"no message").decode(errors="replace").strip()[-300:]
        raise TryLater(f"{named} failed ({said}); run it by hand to see why") from error
    except (ValueError, KeyError, TypeError, AttributeError, BadInput) as error:
        raise TryLater(f"{named} printed no token; it must print an ExecCredential with status.token") from error
