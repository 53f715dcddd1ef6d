"""Small random nodes and claims, in which devices are often alike and requests often compete."""

from random import Random

from tests.dra.objects import Json, ask, claim, device, same, slice_of

_TAINT = {"key": "bad", "effect": "NoSchedule"}
_WHERE = ("", "", "", "a.size == 0", "a.size == 1", "a.root != 2", "has(a.rare)")


def random_case(seed: int) -> tuple[list[Json], list[Json], str]:
    """Claims, slices and the names of the devices in use."""
    dice = Random(seed)
    counters = {f"g{n}": {"memory": dice.randint(2, 5), "slot": 1} for n in range(2)} if dice.random() < 0.35 else {}
    members = [_device(dice, f"d{n}", list(counters)) for n in range(dice.randint(2, 7))]
    used = " ".join(member["name"] for member in members if dice.random() < 0.12)
    claims = [_claim(dice) for _ in range(dice.choice((1, 1, 2, 2, 3)))]
    return claims, [slice_of(members, counters=counters)], used


def _device(dice: Random, name: str, sets: list[str]) -> Json:
    draws = {}
    if sets and dice.random() < 0.85:
        draws[dice.choice(sets)] = {"memory": dice.randint(1, 2)} | ({"slot": 1} if dice.random() < 0.3 else {})
    attributes = {"size": dice.randint(0, 1), "root": dice.randint(0, 2)} | ({"rare": 1} if dice.random() < 0.7 else {})
    return device(name, draws, {"taints": [_TAINT]} if dice.random() < 0.06 else {}, **attributes)


def _ask(dice: Random, *, first: bool) -> Json:
    count = None if first and dice.random() < 0.1 else dice.choice((1, 1, 1, 2, 2, 3))
    where = "a.rare == 1" if dice.random() < 0.06 else dice.choice(_WHERE)
    return ask(count, where, tolerations=[{"operator": "Exists"}] if dice.random() < 0.2 else [])


def _claim(dice: Random) -> Json:
    requests: list[Json | list[Json]] = []
    names = []
    for n in range(dice.choice((1, 1, 2))):
        names.append(f"r{n}")
        if dice.random() < 0.3:
            requests.append([_ask(dice, first=True), _ask(dice, first=False)])
            names += [f"r{n}/s0", f"r{n}/s1"]
        else:
            requests.append(_ask(dice, first=True) | ({"adminAccess": True} if dice.random() < 0.12 else {}))
    constraints = [
        same(attribute, *dice.sample(names, dice.randint(0, min(2, len(names)))))
        for attribute in ("root", "size", "rare")
        if dice.random() < 0.15
    ]
    return claim(*requests, constraints=constraints)
