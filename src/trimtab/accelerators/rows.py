"""The format of the vendor data, bundled or the user's. docs/accelerators.md describes each field."""

import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from msgspec import Meta, Struct

from trimtab.model.group import Device

WORD = re.compile(r"\{(\w+)(:lower)?\}")
_OWN_WORDS = {"manufacturer", "model", "count", "memoryMib", "usableMib", "instanceType"}
_SETUP_WORDS = {"profile", "replicas", "shared"}

_Count = Annotated[int, Meta(gt=0, le=1 << 20)]
_Resource = Annotated[str, Meta(pattern=r"^[a-z0-9.-]+/[\w.{}-]+$")]
Texts = dict[str, str | int | None]
"""Keys and values may hold {words}. None takes back a label that the vendor states."""


class _Row(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    pass


class Version(_Row, frozen=True):
    version: str


Stated = str | int | bool | Version


class ModelRow(_Row, frozen=True):
    """What holds for the devices that meet each condition given."""

    model: str | None = None
    memory_mib: int | None = None
    fraction: bool | None = None
    words: Texts = {}
    cores: _Count | None = None
    profiles: dict[str, _Count] = {}
    """How many partitions of each profile one device makes."""
    mixes: dict[str, dict[str, _Count]] = {}
    """Layouts of several profiles."""

    def describes(self, device: Device) -> bool:
        return (
            (self.model is None or self.model.casefold() == device.model.casefold())
            and self.memory_mib in (None, device.memory_mib)
            and self.fraction in (None, device.share < 1)
        )


class Partitions(_Row, frozen=True):
    label: str
    """Its value is `prefix`, and a profile or a mix."""
    resource: _Resource
    prefix: str = ""
    strategy_label: str = ""
    """Its value is single, where partitions go by the device's own resource, or mixed, where by `resource`."""
    single: Texts = {}
    mixed: Texts = {}
    """The labels of each strategy."""

    def resource_of(self, profile: str) -> str:
        return self.resource.replace("{profile}", profile)


class Sharing(_Row, frozen=True):
    label: str
    """Its value is how many pods share a device."""
    renamed: str = ""
    """Ends the resource's name, if the plugin is told to rename it."""
    mark: str = ""
    """The word {shared}, if it is not."""


class Driver(_Row, frozen=True):
    driver: str
    classes: dict[str, str] = {}
    """The device classes that it installs, each with its selector."""
    attributes: dict[str, Stated] = {}
    capacity: dict[str, str] = {}


class Vendor(_Row, frozen=True):
    name: Annotated[str, Meta(min_length=1)]
    manufacturers: tuple[str, ...] = ()
    advertises: dict[_Resource, Literal["device", "core"]] = {}
    patterns: tuple[str, ...] = ()
    one_pool: bool = False
    presence_labels: tuple[str, ...] = ()
    label_prefixes: tuple[str, ...] = ()
    ready_labels: dict[str, str] = {}
    labels: Texts = {}
    models: tuple[ModelRow, ...] = ()
    partitions: Partitions | None = None
    sharing: Sharing | None = None
    dra: Driver | None = None

    def owns(self, resource: str) -> bool:
        return resource in self.advertises or any(fnmatchcase(resource, p) for p in self.patterns)

    def describing(self, device: Device) -> list[ModelRow]:
        """All of these apply, and the later one wins."""
        return [row for row in self.models if row.describes(device)]

    def unknown_words(self) -> set[str]:
        """A text that lacks a word is left out, so a misspelt one would pass unseen."""
        used = {word for text in self._texts() for word, _ in WORD.findall(text)}
        return used.difference(_OWN_WORDS, _SETUP_WORDS, *(row.words for row in self.models))

    def _texts(self) -> Iterator[str]:
        tables: list[Mapping[str, object]] = [self.labels, *(row.words for row in self.models)]
        tables += [self.partitions.single, self.partitions.mixed] if self.partitions else []
        tables += [self.dra.attributes, self.dra.capacity] if self.dra else []
        return (f"{key} {value}" for table in tables for key, value in table.items())


class VendorFile(_Row, frozen=True):
    api_version: Literal["trimtab/v1"]
    kind: Literal["Accelerators"]
    vendors: tuple[Vendor, ...] = ()
    presence_labels: tuple[str, ...] = ()
