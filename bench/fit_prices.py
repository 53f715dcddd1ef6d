"""`python -m bench.fit_prices PRICES.csv`: fits the rates in `cloud/aws/estimate.py`, and says how good they are."""

import statistics
import sys
from collections.abc import Mapping

import numpy as np

from trimtab.cloud.aws.catalog import load_catalog
from trimtab.cloud.aws.estimate import FACTORS, RATES, estimate_machine, parts, traits
from trimtab.cloud.aws.instance_types import machine
from trimtab.files.prices import read_prices
from trimtab.model.group import Machine
from trimtab.report.terminal import Terminal

Priced = list[tuple[Machine, float]]
Table = Mapping[str, float]


def read_priced(path: str) -> Priced:
    """The types that are in both the file and the catalog."""
    prices = read_prices(path)
    each = ((kind, prices.price([name], (), "on-demand", lambda _: 0)) for name, kind in load_catalog().items())
    return [(machine(kind), price.hourly) for kind, price in each if not price.estimated]


def fit(priced: Priced) -> tuple[Table, Table]:
    """Gauss-Newton on the logarithms, which keeps rates positive, reweighted so that odd families count little."""
    amounts, rate_names = _matrix([parts(m) | {d.model: d.count * d.share for d in m.devices} for m, _ in priced])
    shown, factor_names = _matrix([dict.fromkeys(traits(m), 1) for m, _ in priced])
    wanted = np.log([price for _, price in priced])
    logs = np.array(
        [np.log(0.01 if name.endswith(("vCPU", "GiB")) else 1) for name in rate_names] + [0] * len(factor_names)
    )
    for _ in range(40):
        costs = amounts * np.exp(logs[: len(rate_names)])
        misses = wanted - np.log(costs.sum(axis=1)) - shown @ logs[len(rate_names) :]
        slopes = np.hstack([costs / costs.sum(axis=1, keepdims=True), shown])
        weighted = slopes.T / np.maximum(abs(misses), 0.05)
        logs += np.linalg.solve(weighted @ slopes + 1e-3 * np.eye(len(logs)), weighted @ misses).clip(-0.5, 0.5)
    values = [float(f"{value:.3g}") for value in np.exp(logs)]
    return dict(zip(rate_names, values, strict=False)), dict(zip(factor_names, values[len(rate_names) :], strict=True))


def errors(priced: Priced, rates: Table = RATES, factors: Table = FACTORS) -> dict[Machine, float]:
    return {kind: abs(estimate_machine(kind, rates, factors) / price - 1) for kind, price in priced}


def held_out(priced: Priced) -> dict[Machine, float]:
    """Each family's errors under a fit to all the others."""
    found: dict[Machine, float] = {}
    for family in {_family(kind) for kind, _ in priced}:
        others = [each for each in priced if _family(each[0]) != family]
        found |= errors([each for each in priced if _family(each[0]) == family], *fit(others))
    return found


def _family(kind: Machine) -> str:
    return kind.name.partition(".")[0]


def _matrix(rows: list[Table]) -> tuple[np.ndarray, list[str]]:
    names = sorted({name for row in rows for name in row})
    return np.array([[row.get(name, 0) for name in names] for row in rows]), names


def _summary(title: str, found: list[float]) -> list[str]:
    return [title, str(len(found)), f"{statistics.median(found):.1%}", f"{np.quantile(found, 0.9):.1%}"]


def main(path: str) -> None:
    priced = read_priced(path)
    print("RATES = {}\nFACTORS = {}\n".format(*fit(priced)))
    rows = [["Error", "Types", "Median", "90th percentile"]]
    for title, found in (("as committed", errors(priced)), ("family held out", held_out(priced))):
        rows.append(_summary(f"All, {title}", list(found.values())))
        rows.append(_summary(f"With accelerators, {title}", [error for kind, error in found.items() if kind.devices]))
    print("\n".join(Terminal().table(rows)))


if __name__ == "__main__":
    main(*sys.argv[1:])
