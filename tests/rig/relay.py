"""The network between trimtab and one of the rig's servers, so that a test can break it."""

import asyncio
import threading
from contextlib import suppress
from typing import Self
from urllib.parse import urlsplit

from tests.rig.ports import LOOPBACK


class Relay:
    """A context manager. It passes bytes, so TLS goes through untouched."""

    def __init__(self, upstream: str) -> None:
        self._upstream = urlsplit(upstream)
        assert self._upstream.hostname == LOOPBACK
        self._loop = asyncio.new_event_loop()
        self._open: set[asyncio.StreamWriter] = set()
        self._frozen: set[asyncio.StreamWriter] = set()
        self._down = False
        self._server = self._loop.run_until_complete(asyncio.start_server(self._join, LOOPBACK, 0))
        self._thread = threading.Thread(target=self._loop.run_forever, name="relay", daemon=True)
        self.url = f"{self._upstream.scheme}://{LOOPBACK}:{self._server.sockets[0].getsockname()[1]}"

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._server.close)
        self.cut()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        if tasks := asyncio.all_tasks(self._loop):
            self._loop.run_until_complete(asyncio.wait(tasks))
        self._loop.close()

    def freeze(self) -> None:
        """The connections that are open go silent for good, and stay open. New ones work."""
        self._frozen |= self._open

    def cut(self) -> None:
        """Drop every connection, and each new one until `mend`."""
        self._down = True
        for each in list(self._open):
            self._loop.call_soon_threadsafe(each.transport.abort)

    def mend(self) -> None:
        self._down = False

    async def _join(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        ends = {writer}
        with suppress(OSError):
            far_reader, far_writer = await asyncio.open_connection(LOOPBACK, self._upstream.port)
            ends.add(far_writer)
            self._open |= ends
            if not self._down:
                await asyncio.gather(self._pass(reader, far_writer), self._pass(far_reader, writer))
        self._open -= ends
        for each in ends:
            each.close()

    async def _pass(self, source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            while data := await source.read(1 << 16):
                if sink not in self._frozen:
                    sink.write(data)
                    await sink.drain()
        if sink not in self._frozen:
            sink.close()
