"""What `doctor` prints: the JSON document, and text laid out like a compiler's."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

from trimtab.model.finding import Check, Finding, WayBack
from trimtab.report import Json
from trimtab.report.words import counted, printable

_WIDTH = 80
_SEVERITIES = ("error", "warning", "note")


def doctor_document(checks: Sequence[Check], way_back: Sequence[WayBack]) -> Json:
    return {
        "version": 1,
        "checks": [{"name": check.name, "result": _result(check), "detail": check.detail} for check in checks],
        "findings": [
            {
                "severity": each.severity,
                "code": each.code.name,
                "subject": each.subject,
                "message": each.message,
                "fix": each.fix,
                "paste": each.paste,
            }
            for each in _worst_first(checks)
        ],
        "clusterAutoscalerTags": [{"group": each.group, "tags": each.tags, "paste": each.paste} for each in way_back],
    }


def doctor_text(checks: Sequence[Check], way_back: Sequence[WayBack]) -> str:
    """The verdicts come last, where the eye is when the output stops."""
    findings = _worst_first(checks)
    blocks = [list(_finding(each)) for each in findings]
    if commands := [line for each in way_back if each.paste for line in _pasted(each.paste)]:
        intro = "The way back: Cluster Autoscaler would need these tags too, to grow the same groups from zero."
        blocks.append([*_wrapped(intro, "", ""), *commands])
    width = max(len(check.name) for check in checks)
    starts = [f"{_result(check):<9}{check.name:<{width}}  " for check in checks]
    blocks.append([line for start, check in zip(starts, checks, strict=True) for line in _wrapped(check.detail, start)])
    counts = Counter(each.severity for each in findings)
    blocks.append([f"{counted(counts['error'], 'error')}, {counted(counts['warning'], 'warning')}."])
    return "\n\n".join("\n".join(block) for block in blocks)


def _result(check: Check) -> str:
    if check.skipped:
        return "skipped"
    found = {each.severity for each in check.findings}
    return next((each for each in ("error", "warning") if each in found), "ok")


def _worst_first(checks: Sequence[Check]) -> list[Finding]:
    return sorted((each for check in checks for each in check.findings), key=lambda f: _SEVERITIES.index(f.severity))


def _finding(finding: Finding) -> Iterator[str]:
    yield from _wrapped(finding.subject, f"{finding.severity}[{finding.code.name}]: ", "    ")
    yield from _wrapped(finding.message, "  ")
    if finding.fix:
        yield from _wrapped(finding.fix, "  fix: ")
    yield from _pasted(finding.paste)


def _pasted(text: str) -> list[str]:
    """Never wrapped, which would break it."""
    return [f"    {printable(line)}" for line in text.split("\n") if line]


def _wrapped(text: str, first: str, rest: str | None = None) -> list[str]:
    indent = " " * len(first) if rest is None else rest
    lines = textwrap.wrap(
        printable(text),
        _WIDTH,
        initial_indent=first,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return lines or [first.rstrip()]
