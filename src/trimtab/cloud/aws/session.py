"""Calls to AWS, with its failures put into the model's terms."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import boto3
from botocore import exceptions
from botocore.config import Config
from botocore.utils import IMDSRegionProvider

from trimtab.cloud.aws.cloud_config import read_overrides
from trimtab.cloud.aws.fast_xml import parse_early
from trimtab.cloud.aws.groups import region_of
from trimtab.model.credentials import fits_a_header, without_password
from trimtab.model.errors import BadInput, Forbidden, NotFound, Refused, TrimtabError, TryLater, Unreachable
from trimtab.model.protocols import read_only

PAGE = 100
"""The most groups in one reply, and the most names in one question."""
_BUSY = (
    "Throttl",
    "RequestLimitExceeded",
    "RequestThrottled",
    "TooManyRequests",
    "ScalingActivityInProgress",
    "ResourceContention",
)
_DENIED = ("AccessDenied", "UnauthorizedOperation")
_BAD_CREDENTIALS = ("InvalidClientTokenId", "AuthFailure", "ExpiredToken", "SignatureDoesNotMatch")


OnCall = Callable[[str, str, float], None]
"""Told the action, its status (success, error or AWS's code) and its seconds, retries included."""


class Denied(Forbidden):
    def __init__(self, action: str) -> None:
        super().__init__(f"AWS denied {action}; allow it in the role's policy, and check any tag conditions")
        self.action = action


def iam_name(service: str, action: str) -> str:
    return f"{service}:{action.title().replace('_', '')}"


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
        with _translated(service, action):
            pages = self._client(service, region, retries=retries).get_paginator(action).paginate(**arguments)
            return [item for page in pages for item in page.get(field, ())]

    def groups(self, **arguments: Any) -> list[Any]:
        return self.read(
            "autoscaling", "describe_auto_scaling_groups", "AutoScalingGroups", MaxRecords=PAGE, **arguments
        )

    def call(self, service: str, action: str, **arguments: Any) -> Any:
        """One reply to a call that changes nothing."""
        with _translated(service, action):
            return getattr(self._client(service, retries=True), action)(**arguments)

    def write(self, service: str, action: str, **arguments: Any) -> Any:
        """Sent once: the first try may have taken effect, and the world may have moved since."""
        with _translated(service, action):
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
        status = "error" if parsed is None else parsed.get("Error", {"Code": "success"}).get("Code") or "error"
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


@contextmanager
def _translated(service: str, action: str) -> Iterator[None]:
    name = iam_name(service, action)
    try:
        yield
    except exceptions.ClientError as error:
        raise _answer(name, error) from error
    except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError) as error:
        raise Refused(
            "found no AWS credentials; give the pod an IAM role, or set AWS_PROFILE or both AWS_ACCESS_KEY_ID "
            "and AWS_SECRET_ACCESS_KEY"
        ) from error
    except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
        cause = without_password(str(error))
        raise Unreachable(f"cannot reach AWS ({cause}); check the network, AWS_REGION and AWS_ENDPOINT_URL") from error
    except TrimtabError:
        raise
    except Exception as error:  # botocore's parsers raise their own kinds for a reply that is not from AWS.
        cause = str(error).partition("\n")[0][:200]
        raise Unreachable(f"{name} failed ({cause}); check the credentials and AWS_ENDPOINT_URL") from error


def _answer(name: str, error: exceptions.ClientError) -> TrimtabError:
    details = error.response.get("Error", {})
    code, message = details.get("Code") or "", (details.get("Message") or "")[:300]
    if code.startswith(_BUSY):
        return TryLater(f"AWS is too busy for {name} ({code})")
    if error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500) >= 500:
        return Unreachable(f"{name} failed on AWS's side ({code})")
    if error.operation_name.startswith("AssumeRole"):  # The SDK's own call for credentials, which comes first.
        return Refused(f"AWS refused sts:{error.operation_name} ({code}); check the role's ARN and its trust policy")
    if code.startswith(_DENIED):
        return Denied(name)
    if code.startswith(_BAD_CREDENTIALS):
        return Refused(f"AWS rejected the credentials ({code}); renew them, or check the role")
    missing = any(word in code for word in ("NotFound", "InvalidInstanceType", "NonExistent", "DoesNotExist"))
    return (NotFound if missing else Refused)(f"AWS refused {name}: {message or code}")
