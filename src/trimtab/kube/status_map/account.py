"""The controller's account of itself in the status ConfigMap, for `plan`, `explain` and `snapshot` to go by.

It is a snapshot without the cluster's objects. So it has the policy but no arguments, and whoever reads it needs
neither the controller's files nor its way into the cloud.
"""

import base64
import json
import zlib
from collections.abc import Mapping, Sequence
from typing import Any

import structlog
from msgspec.structs import replace

from trimtab.model.errors import BadInput
from trimtab.model.group import Listing
from trimtab.model.memory import Memory
from trimtab.model.policy import Policy
from trimtab.snapshot.format import decode, encode
from trimtab.snapshot.situation import Situation

log = structlog.get_logger()

KEY = "trimtab-controller"
_MOST_BYTES = 600 << 10
"""With the other state. The rest of a ConfigMap's 1 MiB is for the status."""
_MOST_UNPACKED = 1 << 28


class Account:
    def __init__(self, policy: Policy, accelerators: Sequence[Any]) -> None:
        self._policy, self._accelerators = policy, accelerators
        self._failed = False

    def write(self, data: dict[str, str], cloud: Listing, memory: Memory, at: float) -> None:
        """Where room is short, the findings that planning makes again go first, and then the groups."""
        data.pop(KEY, None)
        room = _MOST_BYTES - sum(len(text) for key, text in data.items() if key != "status")
        sizes = {name: each.size for name, each in memory.resizes.items()}  # These are about to be sent.
        cloud = replace(cloud, groups=tuple(replace(g, size=sizes.get(g.name, g.size)) for g in cloud.groups))
        memory = replace(memory, lessons={})  # They have a key of their own.
        lean = replace(memory, unmovable={}, promises={})
        try:
            texts = (self._packed(*each, at) for each in ((cloud, memory), (cloud, lean), (Listing(), lean)))
            if text := next((each for each in texts if len(each) <= room), ""):
                data[KEY] = text
        except Exception:  # The state that it goes with must be stored all the same.
            if not self._failed:
                log.exception("cannot store the controller's flags and memory; please report this")
            self._failed = True

    def _packed(self, cloud: Listing, memory: Memory, at: float) -> str:
        own = Situation(at=at, policy=self._policy, memory=memory, cloud=cloud, accelerators=self._accelerators)
        return base64.b64encode(zlib.compress(json.dumps(encode(own)).encode())).decode()


def read_account(data: Mapping[str, str]) -> tuple[Situation | None, list[str]]:
    """Also what the reader should be told."""
    if KEY not in data:
        return None, []
    try:
        text = zlib.decompressobj().decompress(base64.b64decode(data[KEY]), _MOST_UNPACKED)
        return decode(dict(json.loads(text)))
    except (BadInput, ValueError, TypeError, RecursionError, zlib.error) as error:
        return None, [f"{KEY} in the status ConfigMap cannot be read ({error}), so the flags given here count."]
