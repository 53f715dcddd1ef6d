"""Opening a held node to its own pods first, and then to all.

The taint is given the node's UID as its value, and those pods a toleration of just that. Nominating them instead would
leak: each new node makes the scheduler try every pending pod again, and a try that fails wipes the nomination.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from trimtab.kube import node_edits
from trimtab.kube.client.api import Api, Conflict
from trimtab.kube.codec.kinds import POD
from trimtab.kube.codec.wire import Json
from trimtab.model.errors import NotFound, Refused, TrimtabError
from trimtab.model.plan import Steer
from trimtab.model.taint import STEERING_TAINT

Change = Callable[[Json], None]

_MOST_REFUSALS = 5
_PATIENCE, _POLL = 30, 0.25
"""Seconds. The pods may be at the back of the scheduler's queue."""


def steer(
    api: Api, edit: Callable[[str, Change], None], edit_node: Callable[[str, str, Change], None], held: Sequence[Steer]
) -> None:
    failures: list[TrimtabError] = []
    invited: list[str] = []
    with _noted(failures):
        for each in (each for each in held if each.pods):
            for pod in each.pods:
                # A webhook may refuse one pod, and take the rest.
                with _noted(failures, Refused), suppress(NotFound, Conflict):
                    edit(POD.path_of(pod), partial(_tolerate, each))
                    invited.append(pod)
                if len(failures) > _MOST_REFUSALS and not invited:
                    raise failures[0]
            with suppress(NotFound, Conflict):
                edit_node(each.node, each.uid, node_edits.hold_for_its_own)
        _await_binding(api, invited)
    for each in held:
        with _noted(failures), suppress(NotFound, Conflict):
            edit_node(each.node, each.uid, node_edits.let_go)
    if failures:
        raise failures[0]


@contextmanager
def _noted(failures: list[TrimtabError], kind: type[TrimtabError] = TrimtabError) -> Iterator[None]:
    try:
        yield
    except kind as error:
        failures.append(error)


def _tolerate(held: Steer, pod: Json) -> None:
    toleration = {"key": STEERING_TAINT, "operator": "Equal", "value": held.uid, "effect": "NoSchedule"}
    if not pod["spec"].get("nodeName") and toleration not in pod["spec"].get("tolerations", ()):
        pod["spec"].setdefault("tolerations", []).append(toleration)


def _await_binding(api: Api, pods: Sequence[str]) -> None:
    deadline = time.monotonic() + _PATIENCE
    for pod in pods:
        with suppress(NotFound):
            while time.monotonic() < deadline and not api.get_object(POD.path_of(pod))["spec"].get("nodeName"):
                time.sleep(_POLL)
