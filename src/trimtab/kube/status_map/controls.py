"""Pauses and requests to forget, as they are kept in the status ConfigMap.

They live there because Cluster Autoscaler's role lets the controller read it, and its own pod write it.
"""

from typing import Literal

import msgspec

from trimtab.kube.codec import wire
from trimtab.kube.codec.nesting import decode_json
from trimtab.model.controls import Controls, Pause, Reset

KEY = "trimtab-controls"
_UNREADABLE = f"{KEY} in the status ConfigMap cannot be read; `trimtab resume` replaces it"


class _Stored(msgspec.Struct):
    version: Literal[1]
    pauses: tuple[Pause, ...] = ()
    resets: tuple[Reset, ...] = ()


def read_controls(text: str | None, key: str = "") -> Controls:
    """What cannot be read may have been a pause, and so counts as one."""
    try:
        stored = _Stored(1) if text is None else decode_json(text, _Stored)
    except msgspec.DecodeError:
        return Controls(key, (Pause("up", reason=_UNREADABLE), Pause("down", reason=_UNREADABLE)))
    return Controls(key, stored.pauses, stored.resets)


def decode_controls(config_map: wire.ConfigMap) -> Controls:
    return read_controls((config_map.data or {}).get(KEY), config_map.metadata.key)


def write_controls(config_map: wire.Json, controls: Controls) -> None:
    config_map["data"][KEY] = msgspec.json.encode(_Stored(1, controls.pauses, controls.resets)).decode()
