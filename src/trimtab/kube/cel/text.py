"""What must be read from a CEL expression's text, since the library shows neither its syntax tree nor its cost."""

import re

Tokens = list[str]

LONGEST = 10 * 1024
"""The API server's limit."""
_LARGEST_VALUE = 10_000_000
_LONGEST_RANGE = 1000
_LONGEST_ATTRIBUTE = 64
_MOST_CALLS = 100
"""Of loops and of functions that grow a value. Finding their arguments takes time that grows as the square."""

_TOKEN = re.compile(
    r"""//[^\n]*
    | [bB]?[rR](?:'''.*?'''|\"\"\".*?\"\"\"|'[^'\n]*'|"[^"\n]*")
    | [bB]?(?:'''(?:\\.|[^\\])*?'''|\"\"\"(?:\\.|[^\\])*?\"\"\"|'(?:\\.|[^\\'\n])*'?|"(?:\\.|[^\\"\n])*"?)
    | \w+ | \S""",
    re.VERBOSE | re.DOTALL,
)
_BINDERS = {
    *("bind", "all", "exists", "exists_one", "existsOne", "filter", "map", "sortBy", "optMap", "optFlatMap"),
    *("transformList", "transformMap", "transformMapEntry"),
}
_GROWERS = ("range", "replace", "join", "distinct")
CHECK_TIME, METERED_MATCHES = "trimtab_check_time", "trimtab_matches"


def padded(field: str) -> str:
    """The name of a copy of this map that also holds, empty, each domain that the expression names."""
    return f"{field}_or_empty"


def _scan(expression: str) -> list[re.Match[str]]:
    return [match for match in _TOKEN.finditer(expression) if not match[0].startswith("//")]


def with_padded_lookups(expression: str) -> tuple[str, tuple[str, ...]]:
    """The expression with its lookups by domain sent to the padded maps, and the domains that it may name.

    In Kubernetes an unknown domain is an empty map to a lookup, yet absent to `in`, `size` and loops.
    """
    found = _scan(expression)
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


def with_time_checks(expression: str) -> str:
    """The expression with a call back to us in each round of a loop, and in place of each search for a pattern."""
    found = _scan(expression)
    tokens, in_loop, done = [*(match[0] for match in found), "", ""], [False], 0
    pieces: list[str] = []
    for at, match in enumerate(found):
        token = tokens[at]
        if token in ("(", "[", "{"):
            in_loop.append(token == "(" and tokens[at - 1] in _BINDERS - {"bind"})
        elif token in (")", "]", "}"):
            in_loop = in_loop[:-1] or [False]
        elif token == "," and in_loop[-1] and tokens[at + 2] not in (",", ")"):  # A lone word may be a variable.
            token = f", {CHECK_TIME}() ? dyn(0) : "
        elif token == "matches" and tokens[at + 1] == "(":
            token = METERED_MATCHES
        pieces += expression[done : match.start()], token
        done = match.end()
    return "".join(pieces)


def too_costly(expression: str) -> bool:
    """Could it build a huge value? The library limits loops, but nothing interrupts a string that keeps doubling.

    The API server refuses such expressions. Files have not been through it.
    """
    if len(expression) > LONGEST:
        return True
    tokens = [match[0] for match in _scan(expression)]
    if sum(token in (*_BINDERS, *_GROWERS) for token in tokens) > _MOST_CALLS:
        return True
    size, squarings = len(expression) + _LONGEST_ATTRIBUTE, 0
    for at, name in enumerate(tokens):
        if tokens[at + 1 : at + 2] != ["("] or name not in (*_BINDERS, *_GROWERS):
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
        elif name == "distinct":  # It compares every pair.
            squarings += 1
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
