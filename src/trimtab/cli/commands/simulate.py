"""`trimtab simulate`."""

import json
import sys
import time
from pathlib import Path

from trimtab.cli.commands.variants import Setups, choices
from trimtab.cli.flags.flag import Options
from trimtab.files.text import name_of
from trimtab.files.traces.alibaba import GPU_MODEL, without_models
from trimtab.files.traces.read import read_trace
from trimtab.model.duration import format_duration
from trimtab.model.errors import BadInput, TrimtabError
from trimtab.report.simulate.document import Variant, comparison_document
from trimtab.report.simulate.page import comparison_page
from trimtab.report.simulate.scores import comparison_text
from trimtab.report.terminal import Terminal
from trimtab.report.words import printable
from trimtab.sim.replay import Replay


def main(options: Options) -> int:
    if len(options["operands"]) != 1:
        raise BadInput("name one trace, as in `trimtab simulate trace.csv -f groups.yaml`; see docs/first-look.md")
    path, chosen = options["operands"][0], choices(options)
    if options["html"]:
        _check_report(Path(options["html"]), [path, *options["filename"]])
    trace = read_trace(path)
    plain = without_models(trace)
    making = Setups(plain)
    setups = [making.of(each.options) for each in chosen]
    assumptions = [*trace.assumptions, *making.assumptions]
    # For all variants or none, so that they do the same work.
    if plain != trace and not all(any(GPU_MODEL in group.labels for group in setup.groups) for setup in setups):
        assumptions.append(f"Pods take any GPU, whatever their gpu_spec. To heed it, label groups {GPU_MODEL}.")
        trace = plain

    variants = []
    for number, (choice, setup) in enumerate(zip(chosen, setups, strict=True), 1):
        with _Progress(f"Replaying {printable(choice.name)} ({number} of {len(chosen)})") as progress:
            variants.append(Variant(choice.name, choice.flags, setup.groups, Replay(trace, setup).run(progress.show)))
    boot, plugin = (format_duration(options[name]) for name in ("boot_delay", "plugin_delay"))
    assumptions.append(f"Nodes are Ready {boot} after launch, and accelerators {plugin} later. No launch fails.")
    if any(each.replayed.never_ran and not each.replayed.unplaced for each in variants):
        assumptions.append("A pod whose end comes before its node does is deleted then, and counts as never run.")
    document = comparison_document(
        Path(name_of(path)).name, len(trace.tasks), variants, list(dict.fromkeys(assumptions))
    )
    if any(each["estimated"] for each in document["variants"]):
        document["assumptions"].append("Some prices are estimates (~). Give real ones with --prices.")
    print(json.dumps(document) if options["output"] == "json" else comparison_text(document, Terminal.of(sys.stdout)))
    if options["html"]:
        try:
            Path(options["html"]).write_text(comparison_page(document), encoding="utf-8")
        except OSError as error:
            raise TrimtabError(f"cannot write {options['html']}: {error.strerror}; choose another --html") from error
    return 0


def _check_report(report: Path, inputs: list[str]) -> None:
    """Before the replays, which can take minutes."""
    if report.is_dir() or not report.parent.is_dir():
        raise BadInput(f"--html={report}: name a file in a folder that exists")
    if report.resolve() in {Path(each).resolve() for each in inputs}:
        raise BadInput(f"--html={report} would overwrite an input; choose another name")


class _Progress:
    """One line that is redrawn on a terminal, and an occasional new one in a log."""

    def __init__(self, label: str) -> None:
        self._label, self._terminal = label, sys.stderr.isatty()
        self._due = 0.0

    def __enter__(self) -> "_Progress":
        self.show(0)
        return self

    def show(self, share: float) -> None:
        if (now := time.monotonic()) >= self._due:
            self._due = now + (0.1 if self._terminal else 10)
            print(f"{self._label}: {share:4.0%}", end="\r" if self._terminal else "\n", file=sys.stderr, flush=True)

    def __exit__(self, *_: object) -> None:
        if self._terminal:
            print(" " * (len(self._label) + 6), end="\r", file=sys.stderr, flush=True)
