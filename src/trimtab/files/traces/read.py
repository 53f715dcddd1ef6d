"""A trace: a CSV file in trimtab's own columns or in those of Alibaba's GPU traces, or else a recording."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

from msgspec.structs import replace

from trimtab.files.tables import Row, Table
from trimtab.files.text import name_of, read_text
from trimtab.files.traces.alibaba import GPU, GPU_MODEL, NODE_LIST
from trimtab.files.traces.recording import read_recording
from trimtab.model.duration import parse_duration
from trimtab.model.errors import BadInput
from trimtab.model.frozen import FrozenMap
from trimtab.model.pod import Constraints, Owner, Pod, Shape
from trimtab.model.quantity import CPU, LARGEST, MEMORY, MIB, PODS, parse_amount
from trimtab.model.selector import Requirement, Selector
from trimtab.model.taint import Toleration
from trimtab.model.trace import Task, Trace

_ALIBABA = ("name", "cpu_milli", "memory_mib", "num_gpu", "creation_time", "deletion_time")
_OWN = (
    *("name", "start", "duration", "end", "count", "cpu", "memory", "accelerators", "resource"),
    *("node_selector", "tolerations", "priority", "evictable"),
)
_ALSO = {"cpus": "cpu", "mem": "memory", "replicas": "count"} | dict.fromkeys(("gpu", "gpus", "numgpu"), "accelerators")
_OWNER = Owner("Job", "trace")
_LATEST = 1e10
_LONGEST = 10 * 366 * 24 * 3600
"""A larger number of seconds is a date, in Unix time."""
_MOST_PODS = 1_000_000
_ANSWERS = dict.fromkeys(("", "true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)


def read_trace(path: str) -> Trace:
    text = read_text(path, errors="backslashreplace")
    if text.lstrip().startswith("{"):
        return read_recording(name_of(path), text)
    table = Table(path, ("start", "duration"), ("start", "end"), _ALIBABA, NODE_LIST, text=text)
    if table.layout == NODE_LIST:
        raise BadInput(f"{table.name} lists nodes; give it to -f, and name a list of pods as the trace")
    rows = list(table)
    if not rows:
        raise BadInput(f"{table.name} has a header and no pods; add a row for each")
    if re.fullmatch(r"(grand )?totals?|sum", rows[-1].text("name").lower()):
        raise rows[-1].wrong("this looks like a row of totals; delete it, or give the pod another name")
    return _alibaba(rows) if table.layout == _ALIBABA else _own(table, rows)


def _own(table: Table, rows: list[Row]) -> Trace:
    for other, name in _ALSO.items():
        if other in table.headings and name not in table.headings:
            table.headings[name] = table.headings.pop(other)
    starts = [_moment(row, "start") for row in rows]
    dated = starts[0] > _LONGEST
    began, tasks = min((at for at in starts if at > _LONGEST), default=0), list[Task]()
    for row, start in zip(rows, starts, strict=True):
        end = _moment(row, "end") if row.text("end") else math.inf
        if any((at > _LONGEST) != dated for at in (start, end) if at < math.inf):
            raise row.wrong("dates and times from the start are mixed; write every start and end in one way")
        if end < start:
            raise row.wrong("it ends before it starts; correct one of the two")
        runs = _seconds(row, "duration") if row.text("duration") else math.inf
        if start > _LATEST or any(_LONGEST < each < math.inf for each in (runs, start - began, end - began)):
            raise row.wrong("that lies more than ten years off; write times in seconds, or with a unit")
        if len(tasks) + (count := row.whole("count", 1)) > _MOST_PODS:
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
    if (evictable := _ANSWERS.get(row.text("evictable").lower())) is None:
        raise row.wrong(f"evictable is {row.text('evictable')!r}; write true or false")
    if not re.fullmatch(r"[+-]?[0-9]{1,10}", priority := row.text("priority") or "0"):
        raise row.wrong(f"priority is {priority!r}; write a whole number")
    demand = (CPU, _amount(row, CPU)), (MEMORY, _amount(row, MEMORY)), (resource, accelerators)
    shape = _shape(demand, tuple(_selector(row)), tuple(_words(row, "tolerations")), int(priority))
    return _pod(row, shape, evictable=evictable)


def _alibaba(rows: list[Row]) -> Trace:
    tasks = []
    for row in rows:
        created, deleted = row.number("creation_time"), row.number("deletion_time")
        scheduled = row.number("scheduled_time", math.inf)
        if not created <= min(scheduled, deleted) or deleted < scheduled < math.inf or deleted > _LONGEST:
            raise row.wrong("its times are out of order; write creation, scheduling and deletion in seconds from 0")
        models = tuple(sorted(set(filter(None, row.text("gpu_spec").split("|")))))
        demand = (CPU, row.whole("cpu_milli")), (MEMORY, row.whole("memory_mib") * MIB), (GPU, row.whole("num_gpu"))
        pod = _pod(row, _shape(demand, (Requirement(GPU_MODEL, "In", models),) if models else ()))
        # A pod that was never scheduled tells only how long its owner was willing to wait.
        tasks.append(
            Task(pod, created, deleted - scheduled) if scheduled < math.inf else Task(pod, created, ends=deleted)
        )
    shares = sum(0 < row.number("gpu_milli", 0) < 1000 for row in rows)
    return Trace(
        tasks=tasks, assumptions=[f"Pods that ask for a share of a GPU get a whole one ({shares:,})."] * bool(shares)
    )


def _pod(row: Row, shape: Shape, *, evictable: bool = True) -> Pod:
    namespace, _, name = (row.text("name") or f"line-{row.line}").rpartition("/")
    return Pod(f"{namespace or 'default'}/{name}", shape, owner=_OWNER, safe_to_evict=None if evictable else False)


@lru_cache(maxsize=4096)
def _shape(
    demand: tuple[tuple[str, int], ...], selector: Selector, tolerated: tuple[str, ...] = (), priority: int = 0
) -> Shape:
    amounts = FrozenMap({name: min(amount, LARGEST) for name, amount in demand if amount} | {PODS: 1})
    # As the ExtendedResourceToleration admission plugin has it.
    keys = sorted({*tolerated, *(name for name in amounts if "/" in name)})
    return Shape(amounts, Constraints(selector, tolerations=tuple(Toleration(key, "Exists") for key in keys)), priority)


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
    if not re.match(r"\d{4}-\d\d-\d\d", text := row.text(column)):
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
        dates = ", or a date like 2026-03-02 09:30:00" * (column != "duration")
        raise row.wrong(f"{column} is {text!r}; write seconds, or 1h30m, or 1:30:00{dates}")
    return row.number(column)
