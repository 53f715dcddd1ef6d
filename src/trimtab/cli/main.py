"""The entry point. A command's module is imported only when it runs, so that --help is instant."""

import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial

from trimtab.cli.commands.completion import complete
from trimtab.cli.flags.flag import Command
from trimtab.cli.flags.help import command_help, overview
from trimtab.cli.flags.parse import parse, suggestion
from trimtab.cli.flags.tables import AS_CLUSTER_AUTOSCALER, COMMANDS
from trimtab.model.errors import BadInput, TrimtabError
from trimtab.report.terminal import Terminal
from trimtab.report.words import printable

_HELP = {"-h", "-help", "--help"}


def main(arguments: Sequence[str] | None = None) -> int:
    return _guarded(partial(_dispatch, sys.argv[1:] if arguments is None else arguments))


def as_cluster_autoscaler() -> int:
    """It takes commands too, so that an image whose entry point this is can still run `plan` or `pause`."""
    arguments = sys.argv[1:]
    if arguments and arguments[0] not in _HELP:
        return main(arguments)
    return _guarded(partial(_start, AS_CLUSTER_AUTOSCALER, arguments))


def as_kubectl_plugin() -> int:
    return _guarded(partial(_dispatch, sys.argv[1:], "kubectl trimtab"))


def complete_for_kubectl() -> int:
    return main(["__complete", *sys.argv[1:]])


def _guarded(run: Callable[[], int]) -> int:
    """Turns the failures that are no bug of ours into an exit code, with no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name may hold more than the locale can show.
    try:
        code = run()
        sys.stdout.flush()
        return code
    except TrimtabError as error:
        # One line, whatever the width, so that an editor can find its file and a log can hold it.
        terminal = Terminal.of(sys.stderr)
        print(terminal.paint("trimtab:", "red"), printable(" ".join(str(error).split())), file=sys.stderr)
        return 2 if isinstance(error, BadInput) else 1
    except BrokenPipeError:  # As under `| head`. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130


def _dispatch(arguments: Sequence[str], program: str = "trimtab") -> int:
    name, *rest = arguments or ["help"]
    if name in {"help", *_HELP}:
        print(command_help(COMMANDS[rest[0]], program) if rest and rest[0] in COMMANDS else overview(program))
        return 0
    if name == "__complete":
        print(complete(rest))
        return 0
    if name in ("version", "--version"):
        from importlib.metadata import version  # Slow to import.

        print(f"trimtab {version('trimtab')}")
        return 0
    if name.startswith("-"):
        if program != "trimtab":  # kubectl's users put flags first, and do not mean to start a controller.
            raise BadInput(f"the command comes before the flags, as in `{program} plan {name}`")
        return _start(AS_CLUSTER_AUTOSCALER, arguments)
    if name not in COMMANDS:
        raise BadInput(f"unknown command {name!r}; {suggestion(name, COMMANDS)}use {', '.join(COMMANDS)}")
    return _start(COMMANDS[name], rest, program)


def _start(command: Command, arguments: Sequence[str], program: str = "trimtab") -> int:
    if _HELP.intersection(arguments):
        print(command_help(command, program))
        return 0
    # The planner's matrices are small, so more threads only spin. And it makes many objects, but few cycles.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # Or Python would search them all for cycles, only to exit.
    options = parse(command, arguments)
    code: int = importlib.import_module(f"trimtab.cli.commands.{command.name}").main(options)
    return code
