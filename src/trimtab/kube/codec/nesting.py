"""JSON that is nested too deeply for Python.

Whoever may edit a pod can nest its managedFields 10,000 levels deep, and no listing of pods could then be decoded.
Nothing that trimtab reads lies deep, so what does is dropped.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")

_Text = bytes | msgspec.Raw | str
_DEEPEST = 100
_UP_TO_A_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|"(?:[^"\\]++|\\.)*+")*+(?:([\[{])|[\]}])', re.DOTALL)


def decode_json(text: _Text, kind: type[T]) -> T:
    decode: Callable[[_Text], T] = decoder_of(kind)  # type: ignore[arg-type]
    return decode(text)


@cache
def decoder_of(kind: Any) -> Callable[[_Text], Any]:
    """To be kept by whoever decodes much, since a generic type is slow to look up."""
    decoder = msgspec.json.Decoder(kind)

    def decode(text: _Text) -> Any:
        try:
            return decoder.decode(text)
        except RecursionError:
            return decoder.decode(pruned(text.encode() if isinstance(text, str) else bytes(text)))

    return decode


def pruned(text: bytes) -> bytes:
    """With the objects and arrays at the deepest level emptied."""
    pieces, depth, kept_from, at = [], 0, 0, 0
    while match := _UP_TO_A_BRACKET.match(text, at):
        at = match.end()
        if match[1] and depth == _DEEPEST:
            pieces.append(text[kept_from:at])
            kept_from = len(text)
        depth += 1 if match[1] else -1
        if not match[1] and depth == _DEEPEST:
            kept_from = at - 1
    return b"".join([*pieces, text[kept_from:]])
