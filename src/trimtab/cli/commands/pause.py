"""`trimtab pause`. A new pause replaces any of the same group and direction."""

import time

from msgspec.structs import replace

from trimtab.cli.commands.controls import change_controls, describe_pauses, directions
from trimtab.cli.flags.flag import Options
from trimtab.model.controls import Controls, Pause


def main(options: Options) -> int:
    until = time.time() + options["for"] if options["for"] else None
    new = [
        Pause(way, group, until, options["reason"])
        for group in options["operands"] or [""]
        for way in directions(options)
    ]

    def add(old: Controls) -> Controls:
        return replace(old, pauses=tuple({(each.group, each.direction): each for each in (*old.pauses, *new)}.values()))

    print(describe_pauses(change_controls(options, options["operands"], add)))
    return 0
