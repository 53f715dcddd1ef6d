"""The part of a vendor's row that says what its DRA driver publishes."""

from msgspec import Struct

from trimtab.model.group import Device


class _Row(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    pass


class Version(_Row, frozen=True):
    version: str


Stated = str | int | bool | Version | None
"""None takes back what an earlier row has stated."""


class Model(_Row, frozen=True):
    """What is published for the devices that meet each condition given."""

    model: str | None = None
    memory_mib: int | None = None
    fraction: bool | None = None
    attributes: dict[str, Stated] = {}
    capacity: dict[str, str] = {}

    def describes(self, device: Device) -> bool:
        return (
            self.model in (None, device.model)
            and self.memory_mib in (None, device.memory_mib)
            and self.fraction in (None, device.share < 1)
        )


class Driver(_Row, frozen=True):
    driver: str
    classes: dict[str, str] = {}
    """The device classes that it installs, each with its selector."""
    devices: tuple[Model, ...] = ()
    """Every row that describes a device applies, and the later one wins."""
