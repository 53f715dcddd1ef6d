"""A trace: a CSV file in trimtab's own columns or in those of Alibaba's GPU traces, or else a recording."""

import re

from trimtab.files.tables import Table
from trimtab.files.text import name_of, read_text
from trimtab.files.traces.alibaba import NODE_LIST, POD_LIST, read_pod_list
from trimtab.files.traces.own_columns import LAYOUTS, read_own_columns
from trimtab.files.traces.playback import read_recording
from trimtab.model.errors import BadInput
from trimtab.model.trace import Trace


def read_trace(path: str) -> Trace:
    text = read_text(path, errors="backslashreplace")
    if text.lstrip().startswith("{"):
        return read_recording(name_of(path), text)
    table = Table(path, *LAYOUTS, POD_LIST, NODE_LIST, text=text)
    if table.layout == NODE_LIST:
        raise BadInput(f"{table.name} lists nodes; give it to -f, and name a list of pods as the trace")
    rows = list(table)
    if not rows:
        raise BadInput(f"{table.name} has a header and no pods; add a row for each")
    if re.fullmatch(r"(grand )?totals?|sum", rows[-1].text("name").lower()):
        raise rows[-1].wrong("this looks like a row of totals; delete it, or give the pod another name")
    return read_pod_list(rows) if table.layout == POD_LIST else read_own_columns(table, rows)
