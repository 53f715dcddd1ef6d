"""A pod whose volume or resource claim is missing or unusable fits nowhere."""

import numpy as np

from trimtab.model.node import Node
from trimtab.model.pod import Shape
from trimtab.model.reasons import Reason, Why
from trimtab.state.table import Mask, NodeTable

name = "claim-state"


def trouble(shape: Shape) -> str:
    return (shape.storage and shape.storage.trouble) or (shape.claims and shape.claims.trouble) or ""


def allows(shape: Shape, nodes: NodeTable) -> Mask:
    return np.full(len(nodes.hosts), not trouble(shape))


def refusal(shape: Shape, node: Node) -> Reason | None:
    return Why.CLAIM_STATE(trouble(shape)) if trouble(shape) else None
