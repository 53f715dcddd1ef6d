"""An explanation as the public JSON document, from which the text is made too."""

from collections.abc import Iterable, Sequence

from trimtab.report import Json
from trimtab.report.explain.search import Change, Fix


def explanation(
    verdict: str,
    message: str,
    *,
    because: Sequence[Json] = (),
    facts: Iterable[str] = (),
    rejected: Sequence[Json] = (),
    template: Json | None = None,
    fixes: Iterable[Fix] = (),
) -> Json:
    return {
        "verdict": verdict,
        "message": message,
        "because": list(because),
        "facts": [each for each in facts if each],
        "rejected": list(rejected),
        "template": template,
        "changes": [{"steps": list(map(_step, fix.changes)), "result": fix.outcome} for fix in fixes],
    }


def _step(change: Change) -> Json:
    step = {"code": change.code, "message": change.text}
    return step | {"note": change.note} if change.note else step
