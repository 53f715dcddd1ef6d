"""Which instances we have protected from scale-in. AWS does not say who did, so it is noted before it is done, where
the next process can find it."""

import threading
from contextlib import suppress
from typing import Literal, NamedTuple

import msgspec

from trimtab.cloud.aws.session import Session
from trimtab.model.errors import Forbidden, NotFound
from trimtab.model.notebook import Notebook

NOTE = "trimtab-protected"


class Protection(NamedTuple):
    since: float
    instances: frozenset[str]
    """A person's own protection is never among them."""


class _Note(msgspec.Struct):
    version: Literal[1]
    groups: dict[str, list[str]]


class Protections:
    """By group. Without a notebook, or the right to use it, they are kept in memory only."""

    def __init__(self, session: Session, notebook: Notebook | None) -> None:
        self._session, self._notebook, self._lock = session, notebook, threading.RLock()
        self._protections: dict[str, Protection] | None = None

    def all(self) -> dict[str, Protection]:
        with self._lock:
            # A standby must not read it yet: the leader may go on to change it.
            if self._protections is None and self._session.may_write():
                self._protections = {
                    name: Protection(self._session.clock(), frozenset(ids)) for name, ids in self._read().items()
                }
            return self._protections or {}

    def set(self, group: str, protection: Protection | None) -> None:
        with self._lock:
            protections = {name: each for name, each in (self.all() | {group: protection}).items() if each}
            groups = {name: sorted(each.instances) for name, each in protections.items()}
            if self._notebook:
                with suppress(Forbidden, NotFound):
                    self._notebook.write_note(NOTE, msgspec.json.encode(_Note(1, groups)).decode() if groups else "")
            self._protections = protections

    def _read(self) -> dict[str, list[str]]:
        with suppress(Forbidden, NotFound, msgspec.DecodeError, RecursionError):
            if self._notebook and (text := self._notebook.read_note(NOTE)):
                return msgspec.json.decode(text, type=_Note).groups
        return {}
