"""The `Provider` for a server of Cluster Autoscaler's external gRPC protocol."""

import time
from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from trimtab.cloud.grpc.descriptions import ClusterNodes, Descriptions
from trimtab.cloud.grpc.parallel import ParallelReader
from trimtab.cloud.grpc.service import Service
from trimtab.cloud.grpc.sizing import Sizing
from trimtab.model.errors import Refused, TrimtabError
from trimtab.model.group import Listing, NodeGroup, Oddity
from trimtab.model.policy import Policy


class GrpcProvider:
    def __init__(
        self,
        service: Service,
        nodes: ClusterNodes,
        policy: Policy,
        before_write: Callable[[], None],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._service, self._before_write = service, before_write
        self._sizing = Sizing(service, nodes, before_write, clock)
        self._descriptions = Descriptions(service, nodes, policy, clock)
        self._reader = ParallelReader(self._read)
        self._names: set[str] = set()
        self._label: str | None = None

    def list_groups(self) -> Listing:
        self._service.refresh()
        bounds = self._service.bounds()
        names = {name for name, *_ in bounds if name}
        if not names:
            # Cluster Autoscaler's interface has no error for this call, so a provider that fails answers with none.
            none = f"{self._service.who} lists no node groups; see its log"
            return Listing((), (Oddity("discovery", none),), tuple((name, none) for name in sorted(self._names)))
        label = self._accelerator_label()
        self._names = names
        self._descriptions.forget_all_but(names)
        found, unread = self._reader.read_all(names)
        groups, oddities = [], []
        for name, least, most in sorted(bounds):
            if name in found:
                group, problems = found[name]
                groups.append(replace(group, min_size=least, max_size=most, floor=least, accelerator_label=label))
                oddities += [Oddity(f"group {name}", problem) for problem in problems]
            elif not name:
                oddities.append(Oddity("discovery", f"{self._service.who} lists a group with no id, which is skipped"))
        return Listing(tuple(groups), tuple(oddities), tuple(sorted(unread.items())))

    def resize(self, group: str, expected: int, size: int) -> None:
        self._sizing.resize(group, expected, size)

    def terminate(self, group: str, instance: str, force: bool = False) -> None:
        self._sizing.terminate(group, instance, force)

    def close(self) -> None:
        # It may stop the server's own work, so it is not for a standby or a dry run to ask.
        with suppress(TrimtabError):
            self._before_write()
            self._service.clean_up()

    def _accelerator_label(self) -> str:
        """Without it, --gpu-total would not hold. So only a server's plain no lets a listing go on."""
        with suppress(Refused):
            if self._label is None:
                self._label = self._service.accelerator_label()
        return self._label or ""

    def _read(self, name: str) -> tuple[NodeGroup, tuple[str, ...]]:
        size = self._sizing.size(name)
        instances, failed = self._sizing.members(name)
        described = self._descriptions.of(name, instances)
        if described.options.all_or_nothing:
            raise Refused("it asks for zeroOrMaxNodeScaling, which trimtab lacks; scale it by other means")
        failure = failed[min(failed)] if failed else None
        return replace(described.group, size=size, instances=instances, failure=failure), described.problems
