"""What -o chooses between. The text is made from the JSON document, so the two cannot differ."""

import json
import sys
from collections.abc import Callable

from trimtab.cli.flags.flag import Options
from trimtab.report import Json
from trimtab.report.terminal import Terminal


def print_result(options: Options, document: Json, as_text: Callable[[Json, Terminal], str]) -> None:
    print(json.dumps(document) if options["output"] == "json" else as_text(document, Terminal.of(sys.stdout)))
