"""--interruption-queue: a long poll of SQS, whose notices are laid over each listing.

The queue is also where notices are stored. A message is deleted only once it no longer matters, so until then it keeps
coming back, to this process or to the next leader.
"""

import math
import threading
import time
from collections.abc import Callable, Collection, Sequence

from msgspec.structs import replace

from trimtab.cloud.aws.events import Notice, decode_notices
from trimtab.cloud.aws.session import Session
from trimtab.model.errors import NotFound, TrimtabError
from trimtab.model.group import Interruption, Listing, Oddity

_LONG_POLL = 20
_COMES_BACK = 10
"""Seconds until a message that was not deleted is delivered again."""
_LISTING_LAG = 120
"""How long a new instance may be missing from the listings, and still prove to be ours."""
_PAUSE = 5


class Interruptions:
    def __init__(self, session: Session, queue: str, on_news: Callable[[], None]) -> None:
        self._session, self._queue, self._on_news = session, queue, on_news
        self._url = queue if "://" in queue else ""
        self._lock = threading.Lock()
        self._notices: dict[tuple[str, str], Notice] = {}
        self._instances: Collection[str] = ()
        self._listed_at = 0.0
        self._trouble = ""
        self._thread: threading.Thread | None = None

    def apply(self, listing: Listing, instances: Collection[str]) -> Listing:
        """`instances` includes those of groups that the listing skips."""
        with self._lock:
            self._instances, self._listed_at = instances, self._session.clock()
            self._notices = {key: notice for key, notice in self._notices.items() if self._matters(notice)}
            told = [(each.instance, each.interruption) for each in self._notices.values() if each.interruption]
            # Receiving hides a message from others, so a standby or a dry run must not.
            if not (self._thread and self._thread.is_alive()) and self._session.may_write():
                self._thread = threading.Thread(target=self._poll, name="interruptions", daemon=True)
                self._thread.start()
        worst = dict(sorted(told, key=lambda pair: _urgency(pair[1])))  # An instance's last entry wins.
        groups = tuple(
            replace(group, instances=tuple(replace(each, interruption=worst.get(each.id)) for each in group.instances))
            for group in listing.groups
        )
        oddities = [Oddity(f"interruption queue {self._queue}", trouble)] if (trouble := self._trouble) else []
        return Listing(groups, (*listing.oddities, *oddities))

    def _matters(self, notice: Notice) -> bool:
        maybe_ours = notice.instance in self._instances or self._listed_at < notice.sent + _LISTING_LAG
        return maybe_ours and self._session.clock() < notice.expires

    def _poll(self) -> None:
        while self._session.may_write():
            try:
                self._receive()
                self._trouble = ""
            except TrimtabError as error:
                cause = "there is no such queue; check --interruption-queue" if isinstance(error, NotFound) else error
                self._trouble = f"{cause}. Until then interruptions may go unseen"
                time.sleep(_PAUSE)

    def _receive(self) -> None:
        self._url = self._url or self._session.call("sqs", "get_queue_url", QueueName=self._queue)["QueueUrl"]
        reply = self._session.write(
            "sqs",
            "receive_message",
            QueueUrl=self._url,
            MaxNumberOfMessages=10,
            WaitTimeSeconds=_LONG_POLL,
            VisibilityTimeout=_COMES_BACK,
            MessageSystemAttributeNames=["SentTimestamp"],
        )
        spent = []
        for message in reply.get("Messages", ()):
            sent = int(message["Attributes"]["SentTimestamp"]) / 1000
            if not self._note(decode_notices(message.get("Body", ""), sent)):
                spent.append(message["ReceiptHandle"])
        for handle in spent:
            self._session.write("sqs", "delete_message", QueueUrl=self._url, ReceiptHandle=handle)

    def _note(self, notices: Sequence[Notice]) -> bool:
        """Whether their message must stay in the queue."""
        news = stays = False
        with self._lock:
            for notice in notices:
                held = self._notices.get((notice.instance, notice.topic))
                if held and held.sent > notice.sent:
                    continue
                news |= notice != held and notice.instance in self._instances
                if self._matters(notice):
                    self._notices[notice.instance, notice.topic] = notice
                    stays = True
        if news:
            self._on_news()
        return stays


def _urgency(interruption: Interruption) -> tuple[bool, float]:
    return interruption.kind == "reclaim", -(interruption.deadline or math.inf)
