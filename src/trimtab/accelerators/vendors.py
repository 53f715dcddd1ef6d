"""The vendor table. Code asks it questions and names no vendor, so new hardware is a new row."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

import msgspec
import yaml

from trimtab.accelerators.rows import Vendor, VendorFile
from trimtab.model.frozen import FrozenMap, Labels, Resources
from trimtab.model.group import Device


class Vendors:
    def __init__(self, rows: Iterable[Vendor], presence_labels: Iterable[str] = (), given: Iterable[Any] = ()) -> None:
        self._rows = tuple(rows)
        self.given = tuple(given)
        """The user's own documents, which a snapshot keeps."""
        self._makers = {maker.casefold(): row for row in self._rows for maker in row.manufacturers}
        self._kind_labels = tuple(presence_labels)
        self._presence = tuple(key for row in self._rows for key in row.presence_labels)
        self.label_prefixes = tuple(prefix for row in self._rows for prefix in row.label_prefixes)
        self.late_labels = frozenset(key for row in self._rows for key in row.labels if self.comes_late(key))
        """Those that are derived, and that a vendor's own tools add."""
        self.ready_labels = {key: value for row in self._rows for key, value in row.ready_labels.items()}
        self.strategy_labels = frozenset(row.partitions.strategy_label for row in self._rows if row.partitions)
        self.drivers = tuple(row.dra for row in self._rows if row.dra)
        self._by_driver = {row.dra.driver: row for row in self._rows if row.dra}
        # The planner asks these for every node, and there are few different answers.
        self.with_kind_labels = lru_cache(maxsize=8)(self._with_kind_labels)
        self.owner = lru_cache(maxsize=4096)(self._owner)
        self.advertised = lru_cache(maxsize=4096)(self._advertised)
        self.views = lru_cache(maxsize=4096)(self._views)
        self.devices_in = lru_cache(maxsize=4096)(self._devices_in)

    def _with_kind_labels(self, keys: frozenset[str]) -> "Vendors":
        """The same table, with more labels that name the kind of a node's accelerators."""
        new = sorted(keys - {"", *self._kind_labels})
        return Vendors(self._rows, (*new, *self._kind_labels)) if new else self

    def _owner(self, resource: str) -> Vendor | None:
        return next((row for row in reversed(self._rows) if row.owns(resource)), None)

    def _devices_in(self, resources: Resources) -> tuple[str, ...]:
        """The accelerator resources that have a positive amount."""
        return tuple(name for name, amount in resources.items() if amount and self.owner(name))

    def maker(self, device: Device) -> Vendor | None:
        return self._makers.get(device.manufacturer.casefold())

    def driver_owner(self, driver: str) -> Vendor | None:
        """None for a DRA driver whose devices are not accelerators, or that no row knows."""
        return self._by_driver.get(driver)

    def promised_by(self, labels: Labels) -> bool:
        """Do these labels say that the node has an accelerator?"""
        return any(labels.get(key, "false") not in ("false", "") for key in (*self._kind_labels, *self._presence))

    def comes_late(self, key: str) -> bool:
        """Is the label added by a tool that finds the hardware, on whichever node it is?"""
        return key.startswith(self.label_prefixes) or key in self._presence

    def family(self, key: str) -> str:
        """The labels of a family come together. Machine images set a presence label without the rest."""
        return key.partition("/")[0] if key.startswith(self.label_prefixes) and key not in self._presence else key

    def unsettled(self, labels: Labels) -> str:
        """A label by which a vendor's tools say that they have not finished with the node."""
        return next((f"{k}={labels[k]}" for k, done in self.ready_labels.items() if labels.get(k, done) != done), "")

    def _views(self, resource: str) -> tuple[str, ...]:
        """The resources that draw on the same hardware as this one, if there are others."""
        vendor = self.owner(resource)
        return tuple(sorted({*vendor.advertises, *vendor.patterns, resource})) if vendor and vendor.one_pool else ()

    def kind_of(self, labels: Labels) -> str:
        """The user's own name for a node's accelerators, as limits and metrics go by it."""
        return next((labels[key] for key in self._kind_labels if key in labels), "")

    def count(self, allocatable: Resources) -> int:
        """How many accelerators that is. Of several views of one pool, the coarsest counts."""
        pools: dict[str, int] = {}
        for name in self.devices_in(allocatable):
            pool = self._pool(name)
            pools[pool] = min(allocatable[name], pools.get(pool, allocatable[name]))
        return sum(pools.values())

    def _pool(self, resource: str) -> str:
        """Chips taken whole and chips taken by the core come out of the same hardware."""
        vendor = self.owner(resource)
        return vendor.name if vendor and vendor.one_pool else resource

    def _advertised(self, devices: tuple[Device, ...]) -> Resources:
        """What the device plugins will report, as they are configured by default."""
        amounts: Counter[str] = Counter()
        for device in devices:
            if vendor := self.maker(device):
                cores = [device.cores, *(row.cores for row in vendor.describing(device) if row.cores)]
                each = {"device": 1, "core": cores[-1]}
                for resource, unit in vendor.advertises.items():
                    amounts[resource] += device.count * each[unit]
        return FrozenMap(+amounts)

    def overlay(self, derived: Mapping[str, int], declared: Resources) -> dict[str, int]:
        """Declared amounts win. A declared partition or alias also stands in for the whole devices."""
        if not declared:
            return dict(derived)
        replaced = set()
        for name in self.devices_in(declared):
            vendor = self.owner(name)
            if vendor and name not in derived and not vendor.one_pool:
                replaced.add(vendor.name)
        owners = {name: self.owner(name) for name in derived}
        return {name: derived[name] for name, by in owners.items() if not (by and by.name in replaced)} | declared

    def usage(self, allocatable: Resources, requested: Mapping[str, int]) -> tuple[float, str] | None:
        """The share of a node's accelerators in use, and what to call them; None if it has none."""
        shares: dict[str, tuple[float, str]] = {}
        for name in self.devices_in(allocatable):
            pool = self._pool(name)
            used, called = shares.get(pool, (0.0, name))
            shares[pool] = used + requested.get(name, 0) / allocatable[name], called
        return max(shares.values(), default=None)


def unknown_maker(manufacturer: str) -> str:
    """What to tell the user, with a whole file on one line."""
    name = json.dumps(manufacturer)
    row = f"{{name: {name.lower()}, manufacturers: [{name}], advertises: {{RESOURCE: device}}}}"
    return (
        f"no vendor row knows {manufacturer!r} accelerators; give --accelerators a file that holds this, with what its "
        f"device plugin advertises as RESOURCE: {{apiVersion: trimtab/v1, kind: Accelerators, vendors: [{row}]}}"
    )


def vendors_with(documents: Sequence[Any]) -> Vendors:
    """The bundled rows under those of the documents. A row replaces the fields that it gives in the row of its name,
    except that it adds to the models."""
    text = files("trimtab.accelerators").joinpath("vendors.yaml").read_text(encoding="utf-8")
    rows: dict[str, Vendor] = {}
    presence_labels: list[str] = []
    for document in (yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)), *documents):
        table = msgspec.convert(document, VendorFile)
        presence_labels += table.presence_labels
        for row, given in zip(table.vendors, document.get("vendors", ()), strict=True):
            fields = {f.name: getattr(row, f.name) for f in msgspec.structs.fields(row) if f.encode_name in given}
            base = rows.pop(row.name, Vendor(row.name))
            merged = msgspec.structs.replace(base, **fields | {"models": base.models + row.models})
            rows[row.name] = merged
            if unknown := merged.unknown_words():
                raise msgspec.ValidationError(f"no model of vendor {row.name} defines the word {{{min(unknown)}}}")
    return Vendors(rows.values(), presence_labels, documents)


@cache
def bundled_vendors() -> Vendors:
    return vendors_with(())
