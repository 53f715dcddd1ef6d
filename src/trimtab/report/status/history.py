"""What the controller has lately done, in a line each."""

from collections import deque
from collections.abc import Iterator
from typing import Literal, NamedTuple

from trimtab.model import notices
from trimtab.model.commands import Resize, Terminate
from trimtab.model.duration import format_duration
from trimtab.model.notices import Notice
from trimtab.model.plan import Plan
from trimtab.report.words import counted, folded, per_hour, some

_MOST = 200

Tone = Literal["good", "warn", "bad", "muted"]
_Line = tuple[Tone, str, str]


class Entry(NamedTuple):
    at: float
    tone: Tone
    action: str
    text: str


class History:
    def __init__(self, *, dry_run: bool) -> None:
        self._dry_run = dry_run
        self._wishes: set[_Line] = set()
        self.entries: deque[Entry] = deque(maxlen=_MOST)
        """The newest first."""

    def record(self, notice: Notice, now: float) -> None:
        if isinstance(notice, notices.Planned):  # A plan that is not carried out says the same again.
            wishes = list(self._planned(notice.plan))
            lines = [each for each in wishes if each not in self._wishes]
            self._wishes = set(wishes)
        else:
            lines = list(_happened(notice))
        self.entries.extendleft(Entry(now, *each) for each in lines)

    def _planned(self, plan: Plan) -> Iterator[_Line]:
        for each in plan.scale_up:
            cost = per_hour(each.hourly_cost, estimated=each.group.price.estimated)
            pods = folded(each.pods, 1) or "its minimum"
            text = f"{len(each.nodes):,} to {each.group.name} at {cost}, for {pods}"
            yield "good", "would add" if self._dry_run else "add", text
        if new := plan.replacement:
            text = f"{some(new.nodes)}, to save {per_hour(new.saving)}"
            yield "good", "would replace" if self._dry_run else "replace", text
        if self._dry_run:  # A real removal is told of when it happens.
            for due in plan.scale_down[:_MOST]:
                yield "muted", "would remove", f"{due.node.key} from {due.group.name}, as {due.grounds}"


def _happened(notice: Notice) -> Iterator[_Line]:
    match notice:
        case notices.RemovalStarted(removal) if removal.pods:
            yield "muted", "drain", f"{removal.node}, moving {folded(removal.pods, 1)}"
        case notices.Removed(removal):
            yield "muted", "remove", f"{removal.node or removal.instance} from {removal.group}, as {removal.grounds}"
        case notices.RemovalCancelled(removal, cause):
            yield "warn", "keep", f"{removal.node or removal.instance} after all: {cause}"
        case notices.Resized(group, old, new) if new < old:
            yield "warn", "give up", f"on {counted(old - new, 'node')} of {group}"
        case notices.BackedOff(group, backoff):
            yield "bad", "back off", f"from {group} for {format_duration(backoff.length)}: {backoff.cause}"
        case notices.Failed(Resize(group) | Terminate(group), error):
            yield "bad", "fail", f"to change {group}: {error}"
