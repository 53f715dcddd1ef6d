"""What every reader of groups goes by."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from trimtab.cloud.aws.catalog import Catalog
from trimtab.cloud.aws.discovery import Discovery
from trimtab.cloud.aws.instance_types import InstanceType
from trimtab.cloud.prices import PriceList
from trimtab.cloud.soundness import MOST_NODES
from trimtab.files.documents import Document
from trimtab.model.errors import NotFound
from trimtab.model.group import Instance, NodeGroup, Oddity
from trimtab.model.node import Node
from trimtab.model.wording import closest

Size = Annotated[int, Meta(ge=0, le=MOST_NODES)]
Name = Annotated[str, Meta(min_length=1)]


@dataclass(frozen=True)
class FoundGroup:
    """Describing it is put off until discovery has matched it, so that another cluster's group can do no harm."""

    document: Document
    name: str
    tags: Mapping[str, str]
    describe: Callable[[], tuple[NodeGroup, list[Oddity]]]


@dataclass(frozen=True)
class Context:
    catalog: Catalog
    prices: PriceList
    discovery: Discovery
    nodes: dict[str, Node]
    assume: Callable[[str], None]

    def instance_type(self, name: str) -> InstanceType:
        if name in self.catalog:
            return self.catalog[name]
        close = closest(name, self.catalog, 0.8)
        fix = f"did you mean {close}?" if close else "add the output of `aws ec2 describe-instance-types`"
        raise NotFound(f"the catalog has no type {name!r}; {fix}")

    def member(self, name: str) -> Instance:
        """Membership is by name here, whatever the Node says of itself."""
        if name not in self.nodes:
            return Instance(name, f"absent:{name}")
        self.nodes[name] = replace(self.nodes[name], provider_id=f"node:{name}")
        return Instance(name, f"node:{name}")
