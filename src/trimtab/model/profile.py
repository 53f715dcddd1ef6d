"""How a cluster's scheduler differs from the default one."""

from msgspec import Struct

from trimtab.model.selector import Selector
from trimtab.model.topology import Spread


class Profile(Struct, frozen=True):
    rules_off: frozenset[str] = frozenset()
    ignored_resources: tuple[str, ...] = ()
    ignored_resource_groups: tuple[str, ...] = ()
    added_affinity: tuple[Selector, ...] = ()
    default_spread: tuple[Spread, ...] = ()
    """For pods that state no spread of their own. Each lacks its selector, which is the pod's controller's."""

    def ignores(self, resource: str) -> bool:
        """Only an extended resource can be ignored."""
        group, slash, _ = resource.partition("/")
        return bool(slash) and (resource in self.ignored_resources or group in self.ignored_resource_groups)
