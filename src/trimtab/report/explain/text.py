"""An explanation for people, laid out as a compiler's error is: the verdict, the evidence, and then the help."""

from collections.abc import Iterator

from trimtab.report import Json
from trimtab.report.terminal import Terminal, Tone
from trimtab.report.words import counted, folded, in_gib

_TONES: dict[str, Tone] = {"Unplaced": "red", "Blocked": "red", "Kept": "yellow", "NotPending": "yellow"}
_HEADINGS = {
    ("pod", "group"): "Groups turned down",
    ("pod", "node"): "Nodes that are there",
    ("node", "pod"): "Pods that cannot be evicted",
    ("node", "node"): "Nodes that will not take that pod",
    ("group", "pod"): "Pods that it turns down",
    ("group", "node"): "Nodes that it keeps",
}
_MOST_FOLDS = 8
_WIDEST_NAMES = 32


def explanation_text(explained: Json, terminal: Terminal) -> str:
    verdict = explained["verdict"]
    title = f"{explained['kind']} {explained['name']} {explained['message']}"
    label = verdict + "".join(f"[{each['reason']}]" for each in explained["because"][:1])
    head = _labelled(terminal, label, _TONES.get(verdict, "green"), title, "bold")
    head += [line for each in explained["because"] for line in terminal.wrap(f"because {each['message']}", "  ", "  ")]
    head += [line for fact in explained["facts"] for line in terminal.wrap(fact, "  ", "  ", "dim")]
    kinds = dict.fromkeys(each["kind"] for each in explained["rejected"])
    blocks = [
        head,
        *(_rejected(explained, kind, terminal) for kind in kinds),
        _template(explained["template"], terminal) if explained["template"] else [],
        *_help(explained, terminal),
        [line for each in explained["assumptions"] for line in _labelled(terminal, "assumed", "dim", each, "dim")],
    ]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def _labelled(terminal: Terminal, label: str, tone: Tone, text: str, rest: Tone = "", indent: str = "") -> list[str]:
    margin = indent + " " * (len(label) + 2)
    first, *others = terminal.wrap(text, margin, tone=rest)
    return [f"{indent}{terminal.paint(label, tone)}: {first.removeprefix(margin)}", *others]


def _rejected(explained: Json, kind: str, terminal: Terminal) -> list[str]:
    folds = [each for each in explained["rejected"] if each["kind"] == kind]
    rows = []
    for each in folds[:_MOST_FOLDS]:
        names = _narrow(each["names"])
        first, *others = map(_cause, each["causes"])
        rows.append([names, first.removeprefix(f"{names} ")])
        rows += (["", f"and {text}"] for text in others)
    lines = [terminal.paint(f"{_HEADINGS[explained['kind'], kind]}:", "bold"), *terminal.table(rows, "  ", {0: "cyan"})]
    if rest := sum(len(each["names"]) for each in folds[_MOST_FOLDS:]):
        lines.append(f"  and {counted(rest, f'more {kind}')}; -o json lists them all")
    return lines


def _narrow(names: list[str]) -> str:
    """As many as fit their column, and one at least."""
    for shown in (3, 2, 1):
        if len(text := folded(names, shown)) <= _WIDEST_NAMES:
            return text
    return f"{names[0]} and {len(names) - 1:,} more" if len(names) > 1 else names[0]


def _cause(cause: Json) -> str:
    message = in_gib(cause["message"])
    return f"{message} [{', '.join(cause['sources'])}]" if "sources" in cause else message


def _template(template: Json, terminal: Terminal) -> list[str]:
    rows = []
    for each in template["values"]:
        value = each["value"] + (f", less {each['daemons']} for daemons" if "daemons" in each else "")
        name = f"taint {each['name']}" if each["kind"] == "taint" else each["name"]
        rows.append([f"[{each['source']}]", name, value])
    like = f", as learned from {template['learnedFrom']}" if "learnedFrom" in template else ""
    heading = terminal.wrap(f"A new node of {template['group']}{like}:", tone="bold")
    return [*heading, *terminal.table(rows, "  ", {0: "dim"})] if rows else []


def _help(explained: Json, terminal: Terminal) -> Iterator[list[str]]:
    for change in explained["changes"]:
        lines = []
        for number, step in enumerate(change["steps"]):
            lines += _labelled(terminal, " and" if number else "help", "green", step["message"], "bold")
        lines += _labelled(terminal, "= checked", "dim", change["result"], indent="  ")
        for step in change["steps"]:
            if "note" in step:
                lines += _labelled(terminal, "= note", "dim", step["note"], indent="  ")
        yield lines
    if explained["verdict"] in ("Unplaced", "Blocked", "Kept") and not explained["changes"]:
        yield _labelled(terminal, "help", "dim", "no change to a pod, a group or a flag was found that turns this")
