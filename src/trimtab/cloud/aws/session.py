"""Calls to AWS: where they go, which are retried, and the check before each write."""

import os
import threading
import time
from collections.abc import Callable
from typing import Any

import boto3
from botocore import exceptions
from botocore.config import Config
from botocore.utils import IMDSRegionProvider

from trimtab.cloud.aws.cloud_config import read_overrides
from trimtab.cloud.aws.errors import translated
from trimtab.cloud.aws.fast_xml import parse_early
from trimtab.cloud.aws.groups import region_of
from trimtab.model.credentials import fits_a_header, without_password
from trimtab.model.errors import BadInput, Refused, TrimtabError
from trimtab.model.protocols import read_only

PAGE = 100
"""The most groups in one reply, and the most names in one question."""


OnCall = Callable[[str, str, float], None]
"""Told the action, its status (success, error or AWS's code) and its seconds, retries included."""


class Session:
    def __init__(
        self,
        cloud_config: str = "",
        before_write: Callable[[], None] = read_only,
        on_call: OnCall = lambda *_: None,
        user_agent: str = "",
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._on_call, self._user_agent, self.clock = on_call, user_agent, clock
        self._overrides = read_overrides(cloud_config) if cloud_config else {}
        self._before_write = before_write
        self._clients: dict[tuple[str, str, bool], Any] = {}
        self._lock = threading.Lock()
        try:
            # botocore reads only AWS_DEFAULT_REGION, while EKS sets AWS_REGION.
            self._session = boto3.Session(region_name=os.environ.get("AWS_REGION") or None)
            self.region = self._session.region_name or region_of(
                IMDSRegionProvider(self._session._session).provide() or ""
            )
        except exceptions.BotoCoreError as error:
            raise BadInput(f"the AWS configuration cannot be used: {error}; check AWS_PROFILE") from error
        if not self.region:
            raise BadInput("no AWS region is set; set AWS_REGION, for example to us-east-1")
        self._session.events.register("before-call", self._began)
        self._session.events.register("before-send", _check_credentials)
        self._session.events.register("before-parse.auto-scaling.DescribeAutoScalingGroups", parse_early)
        self._session.events.register("after-call", self._ended)
        self._session.events.register("after-call-error", self._ended)

    def read(
        self, service: str, action: str, field: str, *, region: str = "", retries: bool = True, **arguments: Any
    ) -> list[Any]:
        """Every page of `field`. A page may be short; only a missing token ends a listing."""
        with translated(service, action):
            pages = self._client(service, region, retries=retries).get_paginator(action).paginate(**arguments)
            return [item for page in pages for item in page.get(field, ())]

    def groups(self, **arguments: Any) -> list[Any]:
        return self.read(
            "autoscaling", "describe_auto_scaling_groups", "AutoScalingGroups", MaxRecords=PAGE, **arguments
        )

    def call(self, service: str, action: str, **arguments: Any) -> Any:
        """One reply to a call that changes nothing."""
        with translated(service, action):
            return getattr(self._client(service, retries=True), action)(**arguments)

    def write(self, service: str, action: str, **arguments: Any) -> Any:
        """Sent once: the first try may have taken effect, and the world may have moved since."""
        with translated(service, action):
            call = getattr(self._client(service, retries=False), action)
            self._before_write()
            return call(**arguments)

    def may_write(self) -> bool:
        try:
            self._before_write()
        except TrimtabError:
            return False
        return True

    def _began(self, context: dict[str, Any], **_: Any) -> None:
        context["began"] = time.monotonic()

    def _ended(self, event_name: str, context: dict[str, Any], parsed: Any = None, **_: Any) -> None:
        if parsed is None or "Error" in parsed:
            status = (parsed or {}).get("Error", {}).get("Code") or "error"
        else:
            status = "success"
        self._on_call(event_name.rpartition(".")[2], status, time.monotonic() - context["began"])

    def _client(self, service: str, region: str = "", *, retries: bool) -> Any:
        with self._lock:
            if (service, region, retries) not in self._clients:
                override = self._overrides.get((service, self.region))
                # Adaptive retries have jitter, and slow the whole client down while AWS throttles it.
                mode: Any = "standard" if os.environ.get("AWS_RETRY_MODE") == "standard" else "adaptive"
                config = Config(
                    retries={"mode": mode} if retries else {"mode": "standard", "total_max_attempts": 1},
                    connect_timeout=5,
                    read_timeout=30,
                    user_agent_extra=f"trimtab {self._user_agent}".strip(),
                )
                try:
                    self._clients[service, region, retries] = self._session.client(
                        service,  # type: ignore[call-overload]
                        endpoint_url=override.url if override else None,
                        region_name=override.signing_region if override else region or self.region,
                        config=config,
                    )
                except ValueError as error:
                    cause = without_password(str(error))
                    raise BadInput(f"{cause}; check AWS_REGION, AWS_ENDPOINT_URL and --cloud-config") from error
            return self._clients[service, region, retries]


def _check_credentials(request: Any, **_: Any) -> None:
    for name in ("Authorization", "X-Amz-Security-Token"):
        if name in request.headers and not fits_a_header(request.headers[name].decode(errors="replace")):
            raise Refused("the AWS credentials have a stray character, such as a line break; correct them")
