"""Which Auto Scaling groups are ours, as --node-group-auto-discovery and --nodes say."""

import re
from collections.abc import Mapping, Sequence

from msgspec import Struct

from trimtab.model.errors import BadInput


class Discovery(Struct, frozen=True):
    tags: Mapping[str, str]
    """All must be present. An empty value stands for any."""
    named: Mapping[str, tuple[int, int]]
    """Groups by name, with bounds that beat their own."""

    def __bool__(self) -> bool:
        return bool(self.tags or self.named)

    @property
    def rule(self) -> str:
        return ", ".join(f"{key}={value}" if value else key for key, value in self.tags.items())

    def bounds(self, name: str, least: int, most: int) -> tuple[int, int]:
        """The group's own, unless --nodes gives others."""
        return self.named.get(name, (least, most))

    def matches(self, name: str, tags: Mapping[str, str]) -> bool:
        tagged = all(key in tags and value in ("", tags[key]) for key, value in self.tags.items())
        return name in self.named or (tagged and bool(self.tags))


def parse_discovery(rules: Sequence[str], nodes: Sequence[str]) -> Discovery:
    tags: dict[str, str] = {}
    named: dict[str, tuple[int, int]] = {}
    for rule in rules:
        pairs = [pair.partition("=") for pair in rule.removeprefix("asg:tag=").split(",")]
        if not rule.startswith("asg:tag=") or not all(key for key, _, _ in pairs):
            raise BadInput(f"--node-group-auto-discovery={rule} is not a rule; write asg:tag=KEY[=VALUE],KEY...")
        tags |= {key: value for key, _, value in pairs}
    for text in nodes:
        match = re.fullmatch(r"([0-9]{1,9}):([0-9]{1,9}):(.+)", text)
        if not match or int(match[1]) > int(match[2]):
            raise BadInput(f"--nodes={text} is not a group; write MIN:MAX:NAME, with MIN no more than MAX")
        named[match[3]] = int(match[1]), int(match[2])
    return Discovery(tags, named)
