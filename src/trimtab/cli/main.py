"""The entry point. A command's module is imported only when it runs, so that --help is instant."""

import gc
import importlib
import io
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial

from trimtab.cli.flag import Command
from trimtab.cli.flags import AS_CLUSTER_AUTOSCALER, COMMANDS
from trimtab.cli.help import command_help, overview
from trimtab.cli.parse import parse, suggestion
from trimtab.model.errors import BadInput, TrimtabError
from trimtab.report.terminal import printable

_HELP = {"-h", "-help", "--help"}


def main(arguments: Sequence[str] | None = None) -> int:
    return _guarded(partial(_dispatch, sys.argv[1:] if arguments is None else arguments))


def as_cluster_autoscaler() -> int:
    """It takes commands too, so that an image whose entry point this is can still run `plan` or `pause`."""
    arguments = sys.argv[1:]
    plain = not arguments or arguments[0] in _HELP
    return _guarded(partial(_start, AS_CLUSTER_AUTOSCALER, arguments)) if plain else main(arguments)


def _guarded(run: Callable[[], int]) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name may hold more than the locale can show.
    try:
        code = run()
        sys.stdout.flush()
        return code
    except TrimtabError as error:
        print(f"trimtab: {printable(' '.join(str(error).split()))}", file=sys.stderr)
        return 2 if isinstance(error, BadInput) else 1
    except BrokenPipeError:  # As under `| head`. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt:
        return 130


def _dispatch(arguments: Sequence[str]) -> int:
    name, *rest = arguments or ["help"]
    if name in {"help", *_HELP}:
        print(command_help(COMMANDS[rest[0]]) if rest and rest[0] in COMMANDS else overview())
        return 0
    if name in ("version", "--version"):
        print(f"trimtab {importlib.import_module('importlib.metadata').version('trimtab')}")
        return 0
    if name.startswith("-"):
        return _start(AS_CLUSTER_AUTOSCALER, arguments)
    if name not in COMMANDS:
        raise BadInput(f"unknown command {name!r}; {suggestion(name, COMMANDS)}use {', '.join(COMMANDS)}")
    return _start(COMMANDS[name], rest)


def _start(command: Command, arguments: Sequence[str]) -> int:
    if _HELP.intersection(arguments):
        print(command_help(command))
        return 0
    # The planner's matrices are small, so more threads only spin. And it makes many objects, but few cycles.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)
    options = parse(command, arguments)
    code: int = importlib.import_module(f"trimtab.cli.{command.name}").main(options)
    return code
