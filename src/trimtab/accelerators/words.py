"""The {words} in a vendor's texts. One row then serves every model, and a model adds only what is its own."""

import re
from collections.abc import Mapping

from trimtab.accelerators.rows import WORD, Texts, Vendor
from trimtab.model.group import Device

Words = Mapping[str, object]

_INVALID = re.compile(r"[^\w. -]", re.ASCII)
_USABLE_MEMORY = 0.93
"""Clouds state the memory on the box. Drivers leave out what error correction takes, which is up to a sixteenth."""


def words_for(vendor: Vendor, device: Device, instance_type: str) -> dict[str, object]:
    words: dict[str, object] = {
        "manufacturer": device.manufacturer,
        "model": device.model or None,
        "count": device.count,
        "memoryMib": device.memory_mib or None,
        "usableMib": int(device.memory_mib * _USABLE_MEMORY) or None,
        "instanceType": instance_type,
    }
    for row in vendor.describing(device):
        words |= {name: fill(text, words) for name, text in row.words.items()}
    return words


def fill(text: str | int | None, words: Words) -> str | None:
    """None if a word is not known for this device."""
    if text is None:
        return None
    if any(words.get(name) is None for name, _ in WORD.findall(str(text))):
        return None

    def word(match: re.Match[str]) -> str:
        name, lower = match.groups()
        return str(words[name]).lower() if lower else str(words[name])

    return WORD.sub(word, str(text))


def fill_labels(texts: Texts, words: Words) -> dict[str, str | None]:
    """Values are made valid the way the labellers do it."""
    labels = {}
    for key, text in texts.items():
        value = fill(text, words)
        labels[fill(key, words) or key] = value and "-".join(_INVALID.sub("", value).split())
    return labels
