"""Loopback ports: free ones for servers, and one that is sure to refuse."""

import functools
import os
import random
import socket
import ssl
import sys

LOOPBACK = "127.0.0.1"
NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
"""For a client of plain HTTP. It trusts no one, and so is spared loading the certificates."""

# Below the range that the kernel gives to outgoing connections. One of those could otherwise take
# the port before its server has bound it, or while the server restarts.
_RANGE = range(20000, 32000)
# For the same reason, each of pytest-xdist's workers keeps to a share of its own.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_SHARE = _RANGE[_WORKER :: int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))]
_given: set[int] = set()
_held: list[socket.socket] = []


def free_port() -> int:
    while True:
        # Not the shared generator: two test runs with one seed would pick the same ports.
        port = random.SystemRandom().choice(_SHARE)
        if port not in _given and _can_bind(port):
            _given.add(port)
            return port


@functools.cache
def closed_port() -> int:
    """A port that this process holds and does not listen on, so that nobody else can."""
    holder = socket.socket()
    holder.bind((LOOPBACK, 0))
    port = holder.getsockname()[1]
    if sys.platform == "linux":
        _held.append(holder)
    else:
        # BSD kernels let a connection to such a port time out instead of refusing it.
        holder.close()
    return port


def _can_bind(port: int) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind((LOOPBACK, port))
        except OSError:
            return False
    return True
