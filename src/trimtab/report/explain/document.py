"""An explanation as the public JSON document, from which the text is made too."""

import itertools
from collections.abc import Iterable, Sequence

from trimtab.report import Json
from trimtab.report.explain.case import Case
from trimtab.report.explain.search import Fix, Question, Search

_MOST_PLANS = 60


def search(case: Case, question: Question) -> Search:
    plans = itertools.count()
    return Search(case, question, lambda: next(plans) < _MOST_PLANS)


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
    changes = [
        {
            "steps": [
                {"code": each.code, "message": each.text} | ({"note": each.note} if each.note else {})
                for each in fix.changes
            ],
            "result": fix.outcome,
        }
        for fix in fixes
    ]
    return {
        "verdict": verdict,
        "message": message,
        "because": list(because),
        "facts": [each for each in facts if each],
        "rejected": list(rejected),
        "template": template,
        "changes": changes,
    }
