"""`trimtab resume`."""

from msgspec.structs import replace

from trimtab.cli.commands.controls import change_controls, describe_pauses, directions
from trimtab.cli.flags.flag import Options
from trimtab.model.controls import Controls
from trimtab.model.errors import BadInput


def main(options: Options) -> int:
    groups, ways = options["operands"], directions(options)

    def lift(old: Controls) -> Controls:
        if groups and any(pause.direction in ways and not pause.group for pause in old.pauses):
            raise BadInput("all groups are paused; resume with no GROUP, then pause those that should stay paused")
        ended = [pause for pause in old.pauses if pause.direction in ways and (pause.group in groups or not groups)]
        return replace(old, pauses=tuple(pause for pause in old.pauses if pause not in ended))

    print(describe_pauses(change_controls(options, groups, lift)))
    return 0
