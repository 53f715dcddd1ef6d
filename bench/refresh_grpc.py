"""The externalgrpc half of the refresh benchmark. The server is the tests', in a process of its own."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.external import protobuf
from tests.external.servers import Group, ProviderServer
from tests.rig.ports import LOOPBACK, closed_port
from trimtab.cli.flags.parse import parse
from trimtab.cli.flags.tables import COMMANDS
from trimtab.cli.wiring.cloud import connect_cloud
from trimtab.model.protocols import Provider


@contextmanager
def externalgrpc(groups: int) -> Iterator[Provider]:
    """Its first listing makes five calls for each group. Later ones make two, and the other three once a minute."""
    command, root = [sys.executable, "-m", __name__, str(groups)], Path(__file__).parent.parent
    with (
        subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server,
        TemporaryDirectory() as directory,
    ):
        config = Path(directory, "cloud-config")
        config.write_text(f"address: {server.stdout.readline()}")
        cluster = f"--kubernetes=http://{LOOPBACK}:{closed_port()}"
        flags = ["--cloud-provider=externalgrpc", f"--cloud-config={config}", cluster]
        yield connect_cloud(parse(COMMANDS["run"], flags))


def serve(groups: int) -> None:
    """Until stdin closes."""

    def group(number: int) -> Group:
        amounts = {"cpu": 8 + number, "memory": "64Gi", "pods": 110, "nvidia.com/gpu": number % 4}
        labels = {f"example.com/label-{each}": str(number) for each in range(10)}
        return Group(protobuf.encode(protobuf.node(amounts, labels, [("dedicated", "ml", "NoSchedule")])), size=5)

    with ProviderServer({f"group-{number}": group(number) for number in range(groups)}) as server:
        server.instead |= {"PricingNodePrice": {1: 1.5}, "NodeGroupGetOptions": {1: {1: 0.5, 2: 0.5, 8: {1: 60}}}}
        print(server.address, flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    serve(int(sys.argv[1]))
