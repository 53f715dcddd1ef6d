"""Explanations of clusters made with the builders, each checked against the published schema."""

from functools import partial

from tests import schemas
from tests.builders import NOW, catalog, store_of
from trimtab.cli.inputs.market import on_offer
from trimtab.cloud.prices import PriceList, PriceRow
from trimtab.model.group import Listing
from trimtab.model.memory import Memory
from trimtab.model.policy import Policy
from trimtab.report.explain.case import Case
from trimtab.report.explain.groups import explain_group
from trimtab.report.explain.nodes import explain_node
from trimtab.report.explain.pods import explain_pod

TYPES = "g4ad.xlarge g5g.xlarge g6e.xlarge g6e.12xlarge m5.xlarge m5.12xlarge m6g.12xlarge p4d.24xlarge p5.48xlarge"


market = partial(on_offer, {n: catalog()[n] for n in TYPES.split()}, PriceList([PriceRow("p5.48xlarge", 55.04)]))


def case_of(groups, *objects, memory=None, **settings):
    store = store_of(*objects, **settings)
    store.cloud = Listing(tuple(groups))
    return Case(store.snapshot(), memory or Memory(timers_run_out=True), Policy(**settings), NOW)


def explain(kind, name, *cluster, **settings):
    case = case_of(*cluster, **settings)
    if kind == "pod":
        explained = explain_pod(case, case.pod(f"ns/{name}"), market)
    elif kind == "node":
        explained = explain_node(case, next(each for each in case.fleet.members if each.name == name))
    else:
        explained = explain_group(case, next(each for each in case.fleet.pools if each.group.name == name))
    return schemas.check("explain", {"version": 1, "kind": kind, "name": name, **explained, "assumptions": []})


def helps(explained):
    return [" + ".join(step["message"] for step in each["steps"]) for each in explained["changes"]]


def rejected(explained, kind):
    folds = (each for each in explained["rejected"] if each["kind"] == kind)
    return {" ".join(each["names"]): [cause["message"] for cause in each["causes"]] for each in folds}
