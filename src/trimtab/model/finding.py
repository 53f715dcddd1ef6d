"""What `doctor` has to say about a set-up."""

import shlex
from collections.abc import Mapping
from enum import Enum, auto
from typing import Literal

from msgspec import Struct

Severity = Literal["error", "warning", "note"]

_WIDTH = 72


class Code(Enum):
    """The names are published in docs/doctor.schema.json."""

    CheckFailed = auto()
    MissingPermission = auto()
    MissingOptionalPermission = auto()
    UncheckedPermission = auto()
    NothingDiscovered = auto()
    NearMiss = auto()
    GroupSkipped = auto()
    GroupTrouble = auto()
    IgnoredTag = auto()
    MisspeltTag = auto()
    ResourceMismatch = auto()
    LabelMismatch = auto()
    TaintMismatch = auto()
    ZoneRebalancing = auto()
    SuspendedProcess = auto()
    UnlikeTypes = auto()
    UntaintedAccelerators = auto()
    UnknownManufacturer = auto()
    MissingDevices = auto()
    EstimatedPrice = auto()
    BrokenPriorities = auto()
    Paused = auto()


class Finding(Struct, frozen=True):
    severity: Severity
    code: Code
    subject: str
    message: str
    fix: str
    paste: str = ""
    """Commands for a shell, or rows for the file that `fix` names."""


class Check(Struct, frozen=True):
    name: str
    detail: str = ""
    """What was looked at, or why nothing could be."""
    findings: tuple[Finding, ...] = ()
    skipped: bool = False


class WayBack(Struct, frozen=True):
    """The tags that Cluster Autoscaler needs to grow a group from zero."""

    group: str
    tags: Mapping[str, str]
    paste: str
    """Sets those that the group lacks, if any."""


def finding_from(severity: Severity, code: Code, subject: str, text: str, paste: str = "") -> Finding:
    """From an error or an oddity, whose text is the cause, a semicolon, and the fix."""
    cause, semicolon, fix = text.rpartition("; ")
    return Finding(severity, code, subject, cause if semicolon else text, fix if semicolon else "", paste)


def command(*words: str) -> str:
    """For a shell, whatever the words hold, in lines that fit a terminal."""
    lines: list[str] = []
    for word in map(_quoted, words):
        if lines and len(lines[-1]) + len(word) < _WIDTH:
            lines[-1] += f" {word}"
        else:
            lines.append(f"  {word}" if lines else word)
    return " \\\n".join(lines)


def _quoted(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in word.encode(errors="surrogateescape")) + "'"
