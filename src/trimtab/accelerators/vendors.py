"""The vendor table. Code asks it questions and names no vendor, so new hardware is a new row."""

from collections import Counter
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, Literal

import msgspec
import yaml

from trimtab.accelerators.drivers import Driver
from trimtab.model.frozen import Labels, Resources
from trimtab.model.group import Device


class Vendor(msgspec.Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    name: str
    manufacturers: tuple[str, ...] = ()
    advertises: dict[str, Literal["device", "core"]] = {}
    patterns: tuple[str, ...] = ()
    one_pool: bool = False
    cores: dict[str, int] = {}
    presence_labels: tuple[str, ...] = ()
    label_prefixes: tuple[str, ...] = ()
    dra: Driver | None = None

    def owns(self, resource: str) -> bool:
        return resource in self.advertises or any(fnmatchcase(resource, p) for p in self.patterns)


class _Table(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    api_version: Literal["trimtab/v1"]
    kind: Literal["Accelerators"]
    vendors: tuple[Vendor, ...] = ()
    presence_labels: tuple[str, ...] = ()


class Vendors:
    def __init__(self, rows: Iterable[Vendor], presence_labels: Iterable[str] = ()) -> None:
        self._rows = tuple(rows)
        self._makers = {maker.casefold(): row for row in self._rows for maker in row.manufacturers}
        self._kind_labels = tuple(presence_labels)
        self._presence = (*presence_labels, *(key for row in self._rows for key in row.presence_labels))
        self.label_prefixes = tuple(prefix for row in self._rows for prefix in row.label_prefixes)
        self.drivers = tuple(row.dra for row in self._rows if row.dra)
        self._by_driver = {row.dra.driver: row for row in self._rows if row.dra}
        self.owner = lru_cache(maxsize=4096)(self._owner)
        self.devices_in = lru_cache(maxsize=4096)(self._devices_in)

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
        return any(labels.get(key, "false") not in ("false", "") for key in self._presence)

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

    def advertised(self, devices: Iterable[Device]) -> dict[str, int]:
        """What the device plugins will report, as they are configured by default."""
        amounts: Counter[str] = Counter()
        for device in devices:
            if vendor := self.maker(device):
                each = {"device": 1, "core": vendor.cores.get(device.model, device.cores)}
                for resource, unit in vendor.advertises.items():
                    amounts[resource] += device.count * each[unit]
        return dict(+amounts)

    def overlay(self, derived: Mapping[str, int], declared: Resources) -> dict[str, int]:
        """Declared amounts win. A declared partition or alias also stands in for the whole devices."""
        replaced = {
            vendor.name
            for name in self.devices_in(declared)
            if (vendor := self.owner(name)) and name not in derived and not vendor.one_pool
        }
        kept = {n: a for n, a in derived.items() if not ((v := self.owner(n)) and v.name in replaced)}
        return kept | declared

    def usage(self, allocatable: Resources, requested: Mapping[str, int]) -> tuple[float, str] | None:
        """The share of a node's accelerators in use, and what to call them; None if it has none."""
        shares: dict[str, tuple[float, str]] = {}
        for name in self.devices_in(allocatable):
            pool = self._pool(name)
            used, called = shares.get(pool, (0.0, name))
            shares[pool] = used + requested.get(name, 0) / allocatable[name], called
        return max(shares.values(), default=None)


def vendors_with(documents: Iterable[Any]) -> Vendors:
    """The bundled rows under those of the documents. A row changes the fields that it gives, in the row of its name."""
    text = files("trimtab.accelerators").joinpath("vendors.yaml").read_text(encoding="utf-8")
    rows: dict[str, Vendor] = {}
    presence_labels: list[str] = []
    for document in (yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)), *documents):
        table = msgspec.convert(document, _Table)
        presence_labels += table.presence_labels
        for row, given in zip(table.vendors, document.get("vendors", ()), strict=True):
            fields = {f.name: getattr(row, f.name) for f in msgspec.structs.fields(row) if f.encode_name in given}
            rows[row.name] = msgspec.structs.replace(rows.pop(row.name, row), **fields)
    return Vendors(rows.values(), presence_labels)


@cache
def bundled_vendors() -> Vendors:
    return vendors_with(())
