"""`trimtab forget`: leaves a request, with a new id so that the controller carries it out once."""

import secrets

from msgspec.structs import replace

from trimtab.cli.commands.controls import change_controls
from trimtab.cli.flags.flag import Options
from trimtab.model.controls import Controls, Reset
from trimtab.model.errors import BadInput
from trimtab.report.words import printable


def main(options: Options) -> int:
    what, *groups = options["operands"] or [""]
    if what not in ("backoff", "template"):
        raise BadInput(
            "say what to forget: `trimtab forget backoff [GROUP]...` or `trimtab forget template [GROUP]...`"
        )
    new = [Reset(secrets.token_hex(6), what, group) for group in groups or [""]]

    def add(old: Controls) -> Controls:
        return replace(old, resets=tuple({(each.what, each.group): each for each in (*old.resets, *new)}.values()))

    change_controls(options, groups, add)
    print(printable(f"The controller will forget the {what} of {', '.join(groups) or 'every group'} in its next loop."))
    return 0
