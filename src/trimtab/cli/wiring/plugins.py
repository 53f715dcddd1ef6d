"""The names that --cloud-provider takes: ours, and those that other packages register."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from trimtab.cli.flags.values import Type
from trimtab.model.errors import BadInput

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

BUILT_IN = ("aws", "clusterapi", "externalgrpc")
"""No plugin can take these over."""


def _known(name: str) -> str:
    if name not in BUILT_IN:
        find_plugin(name)
    return name


PROVIDER = Type("NAME", _known)


def find_plugin(name: str) -> "EntryPoint":
    from importlib.metadata import entry_points  # Slow to import.

    installed = entry_points(group="trimtab.providers")
    found = {each.value: each for each in installed.select(name=name)}
    if not found:
        known = ", ".join(dict.fromkeys((*BUILT_IN, *sorted(installed.names))))
        raise BadInput(f"use {known}, or install a package that registers it under trimtab.providers")
    if len(found) > 1:
        raise BadInput(f"both {' and '.join(sorted(found))} are registered as {name}; uninstall one")
    return found.popitem()[1]


@contextmanager
def needing(extra: str, flag: str) -> Iterator[None]:
    """Around the imports of an optional part."""
    try:
        yield
    except ImportError as error:
        fix = f"install it with `pip install '.[{extra}]'` in trimtab's source folder"
        raise BadInput(f"{flag} needs the {extra} extra ({error}); {fix}") from error
