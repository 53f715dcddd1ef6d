"""Child processes that log to a file and never outlive their parent."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from tests.rig.environment import isolated
from tests.rig.tools import ROOT
from tests.rig.waiting import wait_for

_TETHER = Path(__file__).with_name("tether.py")
# Linux sends the death signal when the *thread* that started a child ends, so all children are
# started from this one, which lives as long as the interpreter.
_starter = ThreadPoolExecutor(max_workers=1, thread_name_prefix="starter")


class Child:
    def __init__(self, command: Sequence[str | Path], log_file: Path, env: Mapping[str, str] | None = None) -> None:
        self.name = log_file.stem
        self.log_file = log_file
        with log_file.open("ab") as log:
            self.process = _starter.submit(
                subprocess.Popen,
                [sys.executable, "-I", "-S", _TETHER, str(os.getpid()), *command],
                cwd=ROOT,
                env=isolated() if env is None else env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                # Ctrl-C then reaches only the parent, which ends its children in order.
                start_new_session=True,
            ).result()

    def log(self) -> str:
        """Everything written so far, to stdout or stderr."""
        return self.log_file.read_text(errors="replace")

    def check(self) -> None:
        """Fail if the process has ended."""
        if (code := self.process.poll()) is not None:
            tail = "\n".join(self.log().splitlines()[-20:])
            raise AssertionError(f"{self.name} exited with code {code}. The end of {self.log_file}:\n{tail}")

    def wait_until(self, ready: Callable[[], object], timeout: float = 120) -> None:
        def alive_and_ready() -> object:
            self.check()
            return ready()

        wait_for(alive_and_ready, f"{self.name} to be ready (see {self.log_file})", timeout)

    def stop(self, timeout: float = 30) -> int:
        """Send SIGTERM and return the exit code."""
        self.process.terminate()
        try:
            return self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            raise AssertionError(f"{self.name} was still running {timeout:g} s after SIGTERM") from None

    @contextmanager
    def starved(self, share: float = 0.1, period: float = 0.1) -> Iterator[None]:
        """Let it run for only that share of each period, as a container's CPU limit does to a busy process."""
        done = threading.Event()

        def ration() -> None:
            while not done.wait(period * share):
                self.process.send_signal(signal.SIGSTOP)
                done.wait(period * (1 - share))
                self.process.send_signal(signal.SIGCONT)

        (thread := threading.Thread(target=ration, name="ration")).start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    def kill(self) -> int:
        self.process.kill()
        return self.process.wait()
