"""Device selectors, evaluated by Google's CEL library in the environment that kube-scheduler gives them."""

import re
from collections.abc import Callable, Mapping
from functools import cache, lru_cache
from importlib import import_module
from typing import Any, NamedTuple

from trimtab.kube.cel.library import FUNCTIONS, Function, quantity, semver
from trimtab.kube.cel.meter import Meter, check_time
from trimtab.kube.cel.text import CHECK_TIME, METERED_MATCHES, padded, too_costly, with_padded_lookups, with_time_checks
from trimtab.model.dra import Attribute, SliceDevice, Unevaluable
from trimtab.model.frozen import FrozenMap

_NOT_INSTALLED = (
    "device selectors need the extra `dra`; install it with pip install '.[dra]' in a checkout of trimtab, "
    "or pip install 'trimtab[dra] @ git+URL'"
)
_EXTENSIONS = """
extensions:
  - {name: bindings}
  - {name: lists}
  - {name: optional}
  - {name: sets}
  - {name: strings, version: 2}
  - {name: two-var-comprehensions}
"""
_MARK = "\uffff"
_READERS: dict[str, Callable[[str], object]] = {"string": str, "int": int, "bool": "true".__eq__, "version": semver}


class _Program(NamedTuple):
    compiled: Any
    domains: tuple[str, ...]
    meter: Meter


def matches(expression: str, driver: str, device: SliceDevice) -> bool:
    verdict = _verdict(expression, driver, device.attributes, device.capacity)
    if isinstance(verdict, str):
        raise Unevaluable(verdict)
    return verdict


@lru_cache(maxsize=1 << 16)
def _verdict(expression: str, driver: str, attributes: FrozenMap[Attribute], capacity: FrozenMap[str]) -> bool | str:
    """A failure is returned as its message, so that it is cached too."""
    program = _compile(expression)
    if isinstance(program, str):
        return program
    try:
        device: dict[str, Any] = {
            "driver": driver,
            # A device that allows them is never allocated here.
            "allowMultipleAllocations": False,
            "attributes": _by_domain({name: _READERS[a.kind](a.text) for name, a in attributes.items()}),
            "capacity": _by_domain({name: quantity(text) for name, text in capacity.items()}),
        }
        for field in ("attributes", "capacity"):
            device[padded(field)] = {domain: {} for domain in program.domains} | device[field]
        if (result := program.meter.run(lambda: program.compiled.eval(data={"device": device}))) is None:
            return f"{_called(expression)} is over its budget of CPU time; simplify it"
        kind = result.type().name()
        if kind == "BOOL":
            return bool(result.value())
        problem = _brief(result.value()) if kind == "ERROR" else "it gives neither true nor false"
    except (RuntimeError, ValueError) as error:
        problem = _brief(error)
    return f"{_called(expression)} fails on a device of {driver}: {problem}"


@lru_cache(maxsize=1024)
def _compile(expression: str) -> _Program | str:
    if too_costly(expression):
        return f"{_called(expression)} could be too costly to evaluate; simplify it"
    if (environment := _environment()) is None:
        return _NOT_INSTALLED
    text, domains = with_padded_lookups(expression)
    try:
        return _Program(environment.compile(with_time_checks(text)), domains, Meter())
    except (RuntimeError, TypeError) as error:
        return f"{_called(expression)} does not compile: {_brief(error)}"


@cache
def _environment() -> Any:
    try:
        cel = import_module("cel_expr_python.cel")
    except ImportError:
        return None

    def type_of(word: str) -> Any:
        return cel.Type.List(cel.Type.DYN) if word == "list" else getattr(cel.Type, word.upper())

    overloads: dict[str, list[Any]] = {}
    for function in (*FUNCTIONS, *_regex_functions(cel), Function(CHECK_TIME, "", "bool", check_time, member=False)):
        overloads.setdefault(function.name, []).append(
            cel.Overload(
                f"{function.name} {function.parameters} {function.member}",
                return_type=type_of(function.result),
                parameters=[type_of(word) for word in function.parameters.split()],
                is_member=function.member,
                impl=_callback(function.run),
            )
        )
    return cel.NewEnv(
        config=cel.NewEnvConfigFromYaml(_EXTENSIONS),
        variables={"device": cel.Type.Map(cel.Type.STRING, cel.Type.DYN)},
        functions=[cel.FunctionDecl(name, each) for name, each in overloads.items()],
    )


def _callback(run: Callable[..., Any]) -> Callable[..., Any]:
    def call(*given: Any) -> Any:
        check_time()
        return run(*(bytes(each) if isinstance(each, bytearray) else each for each in given))

    return call


def _regex_functions(cel: Any) -> tuple[Function, ...]:
    """On the library's RE2, which has Go's syntax and, unlike `re`, cannot be made to run for ever."""
    environment = cel.NewEnv(
        config=cel.NewEnvConfigFromYaml("extensions: [{name: optional}, {name: regex}]"),
        variables=dict.fromkeys(("text", "pattern", "marked"), cel.Type.STRING),
    )
    mark_matches = environment.compile("regex.replace(text, pattern, marked)")
    search = environment.compile("text.matches(pattern)")

    def has_match(text: str, pattern: str) -> bool:
        result = search.eval(data={"text": text, "pattern": pattern})
        if result.type().name() != "BOOL":
            raise ValueError(f"cannot search for {pattern!r}")
        return bool(result.value())

    def find_all(text: str, pattern: str, most: int = -1) -> list[str]:
        result = mark_matches.eval(data={"text": text, "pattern": pattern, "marked": rf"{_MARK}\0{_MARK}"})
        if result.type().name() != "STRING" or _MARK in text:
            raise ValueError(f"cannot search for {pattern!r}")
        found: list[str] = result.value().split(_MARK)[1::2]
        return found if most < 0 else found[:most]

    return (
        *(Function(METERED_MATCHES, "string string", "bool", has_match, member) for member in (True, False)),
        Function("find", "string string", "string", lambda text, pattern: "".join(find_all(text, pattern, 1))),
        Function("findAll", "string string", "list", find_all),
        Function("findAll", "string string int", "list", find_all),
    )


def _by_domain(values: Mapping[str, object]) -> dict[str, dict[str, object]]:
    domains: dict[str, dict[str, object]] = {}
    for key, value in values.items():
        domain, _, name = key.partition("/")
        domains.setdefault(domain, {})[name] = value
    return domains


def _called(expression: str) -> str:
    return f"the selector `{_cut(' '.join(expression.split()), 80)}`"


def _brief(error: object) -> str:
    """The library's first line, without its status codes and positions."""
    line = str(error).partition("\n")[0].replace(METERED_MATCHES, "matches")
    return _cut(re.sub(r"^(?:[A-Z_]+: |ValueError: |<input>:\S+ )+| \[[A-Z_]+\]$| \(in container ''\)", "", line), 120)


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."
