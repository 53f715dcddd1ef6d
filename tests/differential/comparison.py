"""Compares trimtab's feasible nodes with the scheduler's, and counts what the cases exercised."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from tests.differential import ours
from tests.differential.records import Case, Record
from tests.differential.release import Release
from tests.rig.kube import Json

Refusals = dict[str, frozenset[str]]


@dataclass(frozen=True)
class Disagreement:
    seed: int
    case: Case
    # "read back" or "manifest".
    form: str
    # For each node in dispute, what trimtab said.
    nodes: dict[str, str]


@dataclass
class Tally:
    cases: int = 0
    manifests: int = 0
    # Cases in which the scheduler found no node, and of those, the ones that it ended with an error.
    unplaceable: int = 0
    errors: int = 0
    # For each rule that the server has, the cases in which it alone refused some node, and rightly.
    decided: dict[str, int] = field(default_factory=dict)
    # For each of the generator's features, the cases that have it in the probe, and in the cluster.
    in_probe: Counter[str] = field(default_factory=Counter)
    in_cluster: Counter[str] = field(default_factory=Counter)
    disagreements: list[Disagreement] = field(default_factory=list)


def rules_of(release: Release) -> list[str]:
    return [rule for rule in ours.RULES if release.has_rule(rule)]


def compare(records: Iterable[Record]) -> Tally:
    tally = Tally()
    for record in records:
        for rule in rules_of(Release.of(record.version)):
            tally.decided.setdefault(rule, 0)
        for case, refusals, disagreement in _judge(record):
            tally.cases += 1
            tally.manifests += case.manifest_suffices
            tally.unplaceable += not case.feasible
            tally.errors += case.reason == "SchedulerError"
            tally.in_probe.update(case.features)
            tally.in_cluster.update(record.features)
            alone = {min(rules) for node, rules in refusals.items() if len(rules) == 1 and node not in case.feasible}
            for rule in alone & tally.decided.keys():
                tally.decided[rule] += 1
            if disagreement:
                tally.disagreements.append(disagreement)
    return tally


def first_disagreement(records: Iterable[Record]) -> Disagreement | None:
    return next((found for record in records for *_, found in _judge(record) if found), None)


def _judge(record: Record) -> Iterator[tuple[Case, Refusals, Disagreement | None]]:
    nodes = [each["metadata"]["name"] for each in record.objects if each["kind"] == "Node"]
    try:
        cluster = ours.Cluster(record.objects, Release.of(record.version).minor)
    except Exception as error:
        error.add_note(f"The cluster's seed is {record.seed}.")
        raise

    def ask(case: Case, form: str, probe: Json) -> tuple[Refusals, Disagreement | None]:
        try:
            refusals, feasible = cluster.refusals(probe), cluster.feasible(probe)
        except Exception as error:
            error.add_note(f"The probe is {probe['metadata']['name']} ({form}), of seed {record.seed}.")
            raise
        disputed = {
            node: _verdict(refusals[node], node in feasible)
            for node in nodes
            if not (node in case.feasible) == (node in feasible) == (not refusals[node])
        }
        disputed |= dict.fromkeys(sorted(feasible.difference(nodes)), "fits, though there is no such node")
        return refusals, Disagreement(record.seed, case, form, disputed) if disputed else None

    for case in record.cases:
        refusals, disagreement = ask(case, "read back", case.pod)
        if case.manifest_suffices and not disagreement:
            _, disagreement = ask(case, "manifest", case.manifest)
        yield case, refusals, disagreement


def _verdict(rules: frozenset[str], feasible: bool) -> str:
    said = f"refused by {', '.join(sorted(rules))}" if rules else "no rule refuses"
    if feasible == (not rules):
        return said
    return f"{said}, yet the production path says that it {'fits' if feasible else 'does not fit'}"
