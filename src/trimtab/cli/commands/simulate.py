"""`trimtab simulate`: one trace, replayed once for each variant of the flags."""

import sys
import time
from pathlib import Path

from trimtab.cli.commands.output import print_result
from trimtab.cli.commands.simulate_setups import Setups
from trimtab.cli.commands.simulate_variants import Variant, variants_of
from trimtab.cli.flags.flag import Options
from trimtab.cli.inputs.assumed import ESTIMATED_PRICES
from trimtab.files.text import name_of
from trimtab.files.traces.alibaba import GPU_MODEL, without_models
from trimtab.files.traces.read import read_trace
from trimtab.model.duration import format_duration
from trimtab.model.errors import BadInput, TrimtabError
from trimtab.model.trace import Trace
from trimtab.report.simulate.document import Result, comparison_document
from trimtab.report.simulate.page import comparison_page
from trimtab.report.simulate.text import comparison_text
from trimtab.report.words import printable
from trimtab.sim.replay import Replay, Setup


def main(options: Options) -> int:
    if len(options["operands"]) != 1:
        raise BadInput("name one trace, as in `trimtab simulate trace.csv -f groups.yaml`; see docs/first-look.md")
    path, variants = options["operands"][0], variants_of(options)
    if options["html"]:
        _check_report(Path(options["html"]), [path, *options["filename"]])
    trace, setups, assumptions = _prepare(read_trace(path), variants)

    results = []
    for number, (variant, setup) in enumerate(zip(variants, setups, strict=True), 1):
        with _Progress(f"Replaying {printable(variant.name)} ({number} of {len(variants)})") as progress:
            results.append(Result(variant.name, variant.flags, setup.groups, Replay(trace, setup).run(progress.show)))

    boot, plugin = format_duration(options["boot_delay"]), format_duration(options["plugin_delay"])
    assumptions.append(f"Nodes are Ready {boot} after launch, and accelerators {plugin} later. No launch fails.")
    if any(each.replayed.never_ran and not each.replayed.unplaced for each in results):
        assumptions.append("A pod whose end comes before its node does is deleted then, and counts as never run.")
    if any(each.estimated for each in results):
        assumptions.append(ESTIMATED_PRICES)
    document = comparison_document(Path(name_of(path)).name, len(trace.tasks), results, assumptions)
    print_result(options, document, comparison_text)
    if options["html"]:
        try:
            Path(options["html"]).write_text(comparison_page(document), encoding="utf-8")
        except OSError as error:
            raise TrimtabError(f"cannot write {options['html']}: {error.strerror}; choose another --html") from error
    return 0


def _prepare(trace: Trace, variants: list[Variant]) -> tuple[Trace, list[Setup], list[str]]:
    """The trace as it will be replayed, each variant's setup, and what was assumed."""
    plain = without_models(trace)
    reader = Setups(plain)
    setups = [reader.of(each.options) for each in variants]
    assumptions = [*trace.assumptions, *reader.assumptions]
    # GPU models are heeded in all variants or in none, so that they do the same work.
    if plain == trace or all(any(GPU_MODEL in group.labels for group in setup.groups) for setup in setups):
        return trace, setups, assumptions
    assumptions.append(f"Pods take any GPU, whatever their gpu_spec. To heed it, label groups {GPU_MODEL}.")
    return plain, setups, assumptions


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
