"""What must be read from a CEL expression's text, since the library shows neither its syntax tree nor its cost."""

import re

Tokens = list[str]

LONGEST = 10 * 1024
"""The API server's limit."""
_LARGEST_VALUE = 10_000_000
_LONGEST_RANGE = 1000
_LONGEST_ATTRIBUTE = 64

_TOKEN = re.compile(
    r"""//[^\n]*
    | [bB]?[rR](?:'''.*?'''|\"\"\".*?\"\"\"|'[^'\n]*'|"[^"\n]*")
    | [bB]?(?:'''(?:\\.|[^\\])*?'''|\"\"\"(?:\\.|[^\\])*?\"\"\"|'(?:\\.|[^\\'\n])*'|"(?:\\.|[^\\"\n])*")
    | \w+ | \S""",
    re.VERBOSE | re.DOTALL,
)
_BINDERS = {
    *("bind", "all", "exists", "exists_one", "existsOne", "filter", "map", "sortBy", "optMap", "optFlatMap"),
    *("transformList", "transformMap", "transformMapEntry"),
}


def padded(field: str) -> str:
    """The name of a copy of this map that also holds, empty, each domain that the expression names."""
    return f"{field}_or_empty"


def with_padded_lookups(expression: str) -> tuple[str, tuple[str, ...]]:
    """The expression with its lookups by domain sent to the padded maps, and the domains that it may name.

    In Kubernetes an unknown domain is an empty map to a lookup, yet absent to `in`, `size` and loops.
    """
    found = [match for match in _TOKEN.finditer(expression) if not match[0].startswith("//")]
    tokens = [match[0] for match in found]
    domains = {token.lstrip("rR").strip("'\"") for token in tokens if _is_text(token)}
    for at in reversed(range(2, len(tokens))):
        if tokens[at] not in ("attributes", "capacity") or tokens[at - 2 : at] != ["device", "."]:
            continue
        after = [token for token in tokens[at + 1 : at + 5] if token != "?"] + [""] * 3
        if after[0] == "." and after[2] != "(":
            domains.add(after[1])
        elif after[0] != "[":
            continue
        expression = expression[: found[at].start()] + padded(tokens[at]) + expression[found[at].end() :]
    return expression, tuple(sorted(domains))


def too_costly(expression: str) -> bool:
    """Could it build a huge value? The library limits loops, but nothing interrupts a string that keeps doubling.

    The API server refuses such expressions. Files have not been through it.
    """
    if len(expression) > LONGEST:
        return True
    tokens = [token for token in _TOKEN.findall(expression) if not token.startswith("//")]
    size, squarings = len(expression) + _LONGEST_ATTRIBUTE, 0
    for at, name in enumerate(tokens):
        if tokens[at + 1 : at + 2] != ["("] or name not in (*_BINDERS, "range", "replace", "join"):
            continue
        arguments = _arguments(tokens, at + 2)
        if name in _BINDERS:
            variables = {each[0] for each in arguments[:-1][: 1 if name == "bind" else 2] if len(each) == 1}
            size *= max(1, sum(token in variables for each in arguments[1:] for token in each))
        elif name == "range":
            count = "".join(arguments[0])
            if not re.fullmatch(r"[0-9]{1,4}", count) or int(count) > _LONGEST_RANGE:
                return True
            size *= max(1, int(count))
        elif inserted := (arguments[1:2] or [[]])[0] if name == "replace" else arguments[0]:
            if len(inserted) == 1 and _is_text(inserted[0]):
                size *= len(inserted[0]) - 1
            else:
                squarings += 1
    return squarings > 1 or size ** (1 + squarings) > _LARGEST_VALUE


def _is_text(token: str) -> bool:
    return len(token) > 1 and token[-1] in "'\""


def _arguments(tokens: Tokens, start: int) -> list[Tokens]:
    arguments: list[Tokens] = [[]]
    depth = 0
    for token in tokens[start:]:
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        if depth < 0:
            break
        if token == "," and not depth:
            arguments.append([])
        else:
            arguments[-1].append(token)
    return arguments
