"""Log lines: a fixed message and fields, one line each, as text or JSON."""

import logging
import sys
from contextlib import suppress
from pathlib import Path
from typing import TextIO

import structlog
from structlog.typing import EventDict, WrappedLogger

from trimtab.model.errors import BadInput
from trimtab.report.words import printable

_FIRST = ("time", "level", "msg")
_LONGEST = 4000
"""Of a field. Container runtimes split a line at 16 KiB, and what follows could pass for a line of its own."""


def configure_logging(*, verbose: bool, as_json: bool, threshold: int, file: str, cluster: str) -> None:
    """The file gets every line, and stderr those from `threshold` up. As in klog, verbose lines count as info."""
    log_file = _open(file) if file else None
    render = structlog.processors.JSONRenderer(default=str) if as_json else _as_text
    levels = logging.getLevelNamesMapping()

    def write(logger: WrappedLogger, method: str, event: EventDict) -> EventDict:
        fields = dict.fromkeys(_FIRST) | dict(event)
        if cluster:
            fields["cluster"] = cluster
        line = f"{render(logger, method, {key: _brief(value) for key, value in fields.items()})!s}\n"
        streams = [log_file] if log_file else []
        if max(levels[event["level"].upper()], logging.INFO) >= threshold:
            streams.append(sys.stderr)
        for stream in streams:
            with suppress(OSError):  # A full disk is no reason to stop scaling.
                stream.write(line)
                stream.flush()
        raise structlog.DropEvent

    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso", key="time"),
            structlog.processors.format_exc_info,
            structlog.processors.EventRenamer("msg"),
            write,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.DEBUG if verbose else logging.INFO),
    )


def _open(file: str) -> TextIO:
    try:
        return Path(file).open("a", encoding="utf-8")
    except OSError as error:
        raise BadInput(f"--log-file={file}: {error.strerror}; name a file that can be written") from error


def _brief(value: object) -> object:
    text = str(value)
    return value if len(text) <= _LONGEST else f"{text[: _LONGEST // 2]} ... {text[-_LONGEST // 2 :]}"


def _as_text(logger: WrappedLogger, method: str, event: EventDict) -> str:
    escaped = {key: printable(str(value)) for key, value in event.items()}
    return structlog.processors.LogfmtRenderer()(logger, method, escaped)
