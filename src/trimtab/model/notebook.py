"""Where a provider leaves word for the next process, if its cloud has no place for that."""

from typing import Protocol


class Notebook(Protocol):
    def read_note(self, name: str) -> str:
        """Empty if there is none."""

    def write_note(self, name: str, text: str) -> None:
        """No text removes it."""
