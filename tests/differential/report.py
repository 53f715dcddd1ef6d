"""A comparison's outcome as text."""

from collections.abc import Iterator

from tests.differential.comparison import Disagreement, Tally

# In a run of this many cases, each rule must decide that many.
FULL_RUN = 20_000
DECISIONS = 100


def report(tally: Tally) -> Iterator[str]:
    yield f"{'Cases with the feature':<52}{'in the probe':>14}{'in the cluster':>16}"
    for feature in sorted(tally.in_probe | tally.in_cluster):
        yield f"{feature:<52}{tally.in_probe[feature] or '':>14}{tally.in_cluster[feature] or '':>16}".rstrip()
    yield ""
    yield f"{'Rule':<26}{'cases decided':>14}"
    for rule, count in tally.decided.items():
        yield f"{rule:<26}{count:>14}"
    yield ""
    for disagreement in tally.disagreements:
        yield describe(disagreement)
    yield (
        f"{tally.cases} cases, {tally.manifests} of them also as manifests. The scheduler found no node in "
        f"{tally.unplaceable}, {tally.errors} of them through an error. Disagreements: {len(tally.disagreements)}."
    )
    if rules := underused(tally):
        yield f"Rules that decided fewer than {DECISIONS} cases: {', '.join(rules)}."


def describe(disagreement: Disagreement) -> str:
    case = disagreement.case
    lines = [f"Seed {disagreement.seed}, {case.pod['metadata']['name']} ({disagreement.form})"]
    lines += [
        f"  {node}: the scheduler {'accepts' if node in case.feasible else 'refuses'}; trimtab: {verdict}"
        for node, verdict in disagreement.nodes.items()
    ]
    return "\n".join([*lines, f"  scheduler: {case.message}", f"  features: {'; '.join(case.features)}"])


def underused(tally: Tally) -> list[str]:
    return [rule for rule, count in tally.decided.items() if count < DECISIONS and tally.cases >= FULL_RUN]
