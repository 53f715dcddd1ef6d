"""Calls to one gRPC service, each with a deadline, and their failures put into the model's terms."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

import grpc
from google.protobuf.message import DecodeError, Message

from trimtab.cloud.grpc.endpoint import Endpoint
from trimtab.model.duration import format_duration
from trimtab.model.errors import BadInput, Refused, TrimtabError, TryLater

_Stubs = Callable[[str], Any]
"""A connection, as the function to call for each method."""

_OPTIONS = (
    ("grpc.max_receive_message_length", 128 << 20),
    # A channel that shared its connections would also share their growing pauses between tries.
    ("grpc.use_local_subchannel_pool", 1),
    # Else a DNS record could ask for a write to be retried.
    ("grpc.service_config_disable_resolution", 1),
    # Unlike Go's, this library would send even loopback through $http_proxy.
    ("grpc.enable_http_proxy", 0),
)


class Unimplemented(Refused):
    pass


class NoAnswer(TryLater):
    """The connection failed, or time ran out. Whoever sent a write must not pass this on as it is."""


class TimedOut(NoAnswer):
    pass


class Channel:
    def __init__(self, endpoint: Endpoint, service: str, who: str) -> None:
        self.who, self.timeout = f"{who} at {endpoint.address}", endpoint.timeout
        self._endpoint, self._service = endpoint, service
        self._stubs: _Stubs | None = self._dial()

    def call(self, method: str, request: Message, reply: type[Message], timeout: float | None = None) -> Any:
        try:
            stubs = self._stubs or self._dial()
            self._stubs = stubs
        except BadInput as error:
            raise Refused(str(error)) from error
        try:
            stub = stubs(f"/{self._service}/{method}")
            return reply.FromString(stub(request.SerializeToString(), timeout=timeout or self.timeout))
        except DecodeError as error:
            raise Refused(f"{self.who} answered {method} with a garbled message; check that server") from error
        except grpc.RpcError as error:
            if error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
                # The connection may be dead without knowing it, or the certificates may have been renewed.
                self._stubs = None
            raise self._failure(method, error.code(), error.details() or "") from error

    def _dial(self) -> _Stubs:
        address = self._endpoint.address
        if not self._endpoint.cacert:
            return cache(grpc.insecure_channel(address, _OPTIONS).unary_unary)
        credentials = grpc.ssl_channel_credentials(*self._endpoint.certificates())
        return cache(grpc.secure_channel(address, credentials, _OPTIONS).unary_unary)

    def _failure(self, method: str, code: grpc.StatusCode, details: str) -> TrimtabError:
        details = " ".join(details.rpartition("last error: ")[2].split())[:300]
        match code:
            case grpc.StatusCode.UNIMPLEMENTED:
                return Unimplemented(f"{self.who} does not implement {method}; check the address")
            case grpc.StatusCode.DEADLINE_EXCEEDED:
                limit = format_duration(self.timeout)
                return TimedOut(f"{self.who} did not answer {method} within {limit}; check that server")
            case grpc.StatusCode.UNAVAILABLE if re.search("(ssl|tls) handshake|verification", details, re.IGNORECASE):
                return Refused(f"TLS with {self.who} failed ({details}); check the certificates and their host names")
            case grpc.StatusCode.UNAVAILABLE | grpc.StatusCode.CANCELLED:
                return NoAnswer(f"cannot reach {self.who} ({details}); check that it is up, and its TLS settings")
        return Refused(f"{self.who} answered {method} with {code.name} ({details}); see its log")
