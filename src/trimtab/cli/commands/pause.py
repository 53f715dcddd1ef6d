"""`trimtab pause`."""

import time

from msgspec.structs import replace

from trimtab.cli.commands.brake import change_controls, directions
from trimtab.cli.flags.flag import Options
from trimtab.kube.times import format_time
from trimtab.model.controls import Controls, Pause
from trimtab.model.duration import format_duration
from trimtab.report.words import printable


def main(options: Options) -> int:
    until = time.time() + options["for"] if options["for"] else None
    new = [
        Pause(way, group, until, options["reason"])
        for group in options["operands"] or [""]
        for way in directions(options)
    ]

    def add(old: Controls) -> Controls:
        return replace(old, pauses=tuple({(each.group, each.direction): each for each in (*old.pauses, *new)}.values()))

    print(describe(change_controls(options, options["operands"], add)))
    return 0


def describe(controls: Controls) -> str:
    ways: dict[tuple[str, float | None, str], list[str]] = {}
    for pause in sorted(controls.pauses, key=lambda each: (each.group, each.direction == "down")):
        ways.setdefault((pause.group, pause.until, pause.reason), []).append(f"scale-{pause.direction}")
    lines = []
    for (group, until, reason), halted in ways.items():
        end = (
            "until resumed"
            if until is None
            else f"for {format_duration(until - time.time())}, until {format_time(until)}"
        )
        lines.append(
            printable(f"Paused {' and '.join(halted)} of {group or 'all groups'} {end}{reason and ': ' + reason}")
        )
    return "\n".join(lines) or "Nothing is paused."
