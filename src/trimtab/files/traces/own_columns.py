"""A CSV trace in trimtab's own columns, as a person or a spreadsheet writes them."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime

from msgspec.structs import replace

from trimtab.files.tables import Row, Table
from trimtab.files.traces.rows import GPU, LONGEST, pod_of, shape_of
from trimtab.model.duration import parse_duration
from trimtab.model.errors import BadInput
from trimtab.model.pod import Pod
from trimtab.model.quantity import CPU, MEMORY, MIB, parse_amount
from trimtab.model.selector import Requirement
from trimtab.model.trace import Task, Trace

LAYOUTS = (("start", "duration"), ("start", "end"))
"""The columns that it needs, one way or the other."""

_OWN = (
    *("name", "start", "duration", "end", "count", "cpu", "memory", "accelerators", "resource"),
    *("node_selector", "tolerations", "priority", "evictable"),
)
_ALIASES = {"cpus": "cpu", "mem": "memory", "replicas": "count"} | dict.fromkeys(
    ("gpu", "gpus", "numgpu"), "accelerators"
)
_LATEST = 1e10
_MOST_PODS = 1_000_000
_BOOLEANS = dict.fromkeys(("", "true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)


def read_own_columns(table: Table, rows: list[Row]) -> Trace:
    for other, name in _ALIASES.items():
        if other in table.headings and name not in table.headings:
            table.headings[name] = table.headings.pop(other)
    starts = [_moment(row, "start") for row in rows]
    dated = starts[0] > LONGEST
    began = min((at for at in starts if at > LONGEST), default=0)
    tasks: list[Task] = []
    for row, start in zip(rows, starts, strict=True):
        end = _moment(row, "end") if row.text("end") else math.inf
        if any((at > LONGEST) != dated for at in (start, end) if at < math.inf):
            raise row.wrong("dates and times from the start are mixed; write every start and end in one way")
        if end < start:
            raise row.wrong("it ends before it starts; correct one of the two")
        runs = _seconds(row, "duration") if row.text("duration") else math.inf
        if start > _LATEST or any(LONGEST < each < math.inf for each in (runs, start - began, end - began)):
            raise row.wrong("that lies more than ten years off; write times in seconds, or with a unit")
        count = row.whole("count", 1)
        if len(tasks) + count > _MOST_PODS:
            raise row.wrong(f"that makes more than the limit of {_MOST_PODS:,} pods; split the trace")
        tasks += [Task(_own_pod(row), start - began, runs, end - began)] * count
    if not tasks:
        raise BadInput(f"every count in {table.name} is 0; raise one")
    known = {name.replace("_", "") for name in _OWN}
    unread = [name for name in table.headings if name not in known]
    notes = [f"These columns were not read: {', '.join(unread)}. See docs/reference/inputs.md."] if unread else []
    trace = Trace(tasks=tasks, assumptions=notes)
    return replace(trace, began=began) if dated else trace


def _own_pod(row: Row) -> Pod:
    resource, accelerators = row.text("resource") or GPU, row.whole("accelerators", 0)
    if "/" not in resource:
        raise row.wrong(f"{resource!r} is not an accelerator's resource; write one like {GPU}")
    if (evictable := _BOOLEANS.get(row.text("evictable").lower())) is None:
        raise row.wrong(f"evictable is {row.text('evictable')!r}; write true or false")
    priority = row.text("priority") or "0"
    if not re.fullmatch(r"[+-]?[0-9]{1,10}", priority):
        raise row.wrong(f"priority is {priority!r}; write a whole number")
    demand = (CPU, _amount(row, CPU)), (MEMORY, _amount(row, MEMORY)), (resource, accelerators)
    shape = shape_of(demand, tuple(_selector(row)), tuple(_words(row, "tolerations")), int(priority))
    return pod_of(row, shape, evictable=evictable)


def _words(row: Row, column: str) -> list[str]:
    return re.findall(r"[^\s,;]+", re.sub(r"\s*([=|])\s*", r"\1", row.text(column)))


def _selector(row: Row) -> Iterator[Requirement]:
    for word in _words(row, "node_selector"):
        key, equals, values = word.partition("=")
        if not (key and equals):
            raise row.wrong(f"node_selector has {word!r}; write it like team=ml or zone=a|b")
        yield Requirement(key, "In", tuple(values.split("|")))


def _amount(row: Row, resource: str) -> int:
    cell = row.text(resource)
    if re.search(r"[A-Za-z]$", cell):
        text = re.sub(r"(?<=[kKMGTi])B$", "", _tidied(cell))
    else:
        text = str(row.number(resource, 0))
    try:
        amount = parse_amount(resource, text)
    except BadInput as error:
        raise row.wrong(f"{resource}: {error}") from error
    if resource == MEMORY and 0 < amount < MIB:
        raise row.wrong(f"memory is {cell}, which is less than a MiB; give it a unit, like 512Mi or 16Gi")
    return amount


def _tidied(text: str) -> str:
    """A number with a unit, as people write it: 1,5 GiB."""
    return re.sub(r",(?=\d{1,2}\D)", ".", "".join(text.split()))


def _moment(row: Row, column: str) -> float:
    text = row.text(column)
    if not re.match(r"\d{4}-\d\d-\d\d", text):
        return _seconds(row, column)
    try:
        moment = datetime.fromisoformat(text.removesuffix("UTC").strip())
    except ValueError as error:
        raise row.wrong(f"{column} is {text!r}; write a date like 2026-03-02 09:30:00") from error
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _seconds(row: Row, column: str) -> float:
    text = row.text(column)
    if clock := re.fullmatch(r"(\d{1,6}):([0-5]\d):([0-5]\d)", text):
        return float(int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3]))
    with suppress(BadInput):
        return parse_duration(_tidied(text).lower())
    if not text or re.search(r"[:/]|[A-Za-z]$|\..*\.", text):
        dates = "" if column == "duration" else ", or a date like 2026-03-02 09:30:00"
        raise row.wrong(f"{column} is {text!r}; write seconds, or 1h30m, or 1:30:00{dates}")
    return row.number(column)
