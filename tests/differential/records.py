"""What the scheduler said about a cluster, in a form that can be saved and compared again without servers."""

import gzip
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tests.rig.kube import Json


@dataclass(frozen=True)
class Case:
    manifest: Json
    # As the API server returned it.
    pod: Json
    # False if admission or a controller added something that the manifest cannot show.
    manifest_suffices: bool
    features: list[str]
    feasible: list[str]
    # From the PodScheduled condition.
    reason: str
    message: str


@dataclass(frozen=True)
class Record:
    seed: int
    version: str
    # As the API server returned them, without the probes.
    objects: list[Json]
    features: list[str]
    cases: list[Case]


def save(records: Iterable[Record], path: Path) -> None:
    with gzip.open(path, "wt", compresslevel=3) as file:
        for record in records:
            print(json.dumps(record, default=vars, separators=(",", ":")), file=file)


def load(path: Path) -> Iterator[Record]:
    with gzip.open(path, "rt") as file:
        for line in file:
            fields = json.loads(line)
            yield Record(**fields | {"cases": [Case(**case) for case in fields["cases"]]})
