"""Writing to etcd. Over gRPC, because its JSON gateway would take minutes over a large cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

import grpc


def write(key: str, value: bytes | None) -> bytes:
    """A transaction that sets the key, or with None deletes it. Several, joined, make one transaction too."""
    named = _field(1, key.encode())
    return _field(2, _field(3, named) if value is None else _field(2, named + _field(2, value)))


@contextmanager
def connected(url: str) -> Iterator["grpc.UnaryUnaryMultiCallable[bytes, bytes]"]:
    """Gives the function that commits a transaction."""
    with grpc.insecure_channel(url.removeprefix("http://"), [("grpc.enable_http_proxy", 0)]) as channel:
        yield channel.unary_unary("/etcdserverpb.KV/Txn")


def _field(number: int, content: bytes) -> bytes:
    """As Protocol Buffers encodes bytes and embedded messages, which is all that these requests hold."""
    head, size = bytearray([number << 3 | 2]), len(content)
    while size > 127:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes([*head, size]) + content
