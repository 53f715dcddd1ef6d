"""Writing to etcd. Over gRPC, because its JSON gateway would take minutes over a large cluster."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import grpc

_WRITES_PER_TRANSACTION = 64
Write = tuple[str, bytes | None]
"""A key and its value. None deletes it."""


def transactions(writes: Iterable[Write]) -> Iterator[bytes]:
    """Encoded TxnRequests, none of which writes a key twice."""
    batch: dict[str, bytes] = {}
    for key, value in writes:
        if key in batch or len(batch) == _WRITES_PER_TRANSACTION:
            yield b"".join(batch.values())
            batch = {}
        named = _field(1, key.encode())
        batch[key] = _field(2, _field(3, named) if value is None else _field(2, named + _field(2, value)))
    yield b"".join(batch.values())


@contextmanager
def connected(url: str) -> Iterator["grpc.UnaryUnaryMultiCallable[bytes, bytes]"]:
    """Gives the function that commits a transaction."""
    with grpc.insecure_channel(url.removeprefix("http://"), [("grpc.enable_http_proxy", 0)]) as channel:
        grpc.channel_ready_future(channel).result(timeout=60)
        yield channel.unary_unary("/etcdserverpb.KV/Txn")


def _field(number: int, content: bytes) -> bytes:
    head, size = bytearray([number << 3 | 2]), len(content)
    while size > 127:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes([*head, size]) + content
