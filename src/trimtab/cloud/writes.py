"""A write to a cloud begins with reads. Their failure must not pass for a write that got no answer."""

from collections.abc import Iterator
from contextlib import contextmanager

from trimtab.model.errors import TryLater, Unreachable


@contextmanager
def nothing_written() -> Iterator[None]:
    try:
        yield
    except Unreachable as error:
        raise TryLater(str(error)) from error
