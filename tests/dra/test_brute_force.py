"""The allocator's shortcuts change nothing: it ends as a search that tries every ordering of every set does."""

from collections import Counter

from tests.dra.cases import random_case
from tests.dra.objects import DRIVER, decoded, picks, spec_of
from trimtab.kube.cel.evaluate import matches
from trimtab.model.dra import Unevaluable


def brute_force(claims, slices, used):
    (only,) = decoded(slices)
    specs = [spec_of(each) for each in claims]
    requests = [(number, request) for number, spec in enumerate(specs) for request in spec.requests]
    held = [d for d in only.devices if d.name in used.split()]

    def selects(ask, device):
        return all(matches(selector, DRIVER, device) for selector in ask.selectors)

    def is_free(number, ask, device, taken):
        others = [n for n, _, _, d in taken if d == device]
        return number not in others if ask.admin else not others and device not in held

    def is_allowed(ask, device, taken):
        drawn = sum((Counter(d.consumes) for d in (*held, device, *(pick[3] for pick in taken))), Counter())
        return (not device.consumes or drawn <= Counter(only.counters)) and (ask.tolerations or not device.taints)

    def agree(taken):
        for number, spec in enumerate(specs):
            for tie in spec.constraints:
                values = {d.attributes.get(tie.attribute) for n, r, a, d in taken if n == number and tie.covers(r, a)}
                if len(values) > 1 or None in values:
                    return False
        return True

    def fill(at, ask, have, taken):
        number, request = requests[at]
        if have == (ask.count or len(everything[ask])):
            return meet(at + 1, taken) if have else None
        for device in only.devices if ask.count else [everything[ask][have]]:
            if is_free(number, ask, device, taken) and selects(ask, device) and is_allowed(ask, device, taken):
                more = [*taken, (number, request, ask, device)]
                if not agree(more):
                    if not ask.count:
                        raise Unevaluable
                elif found := fill(at, ask, have + 1, more):
                    return found
        return None

    def meet(at, taken):
        if at == len(requests):
            return taken
        return next(filter(None, (fill(at, ask, 0, taken) for ask in requests[at][1].asks)), None)

    everything = {a: [d for d in only.devices if selects(a, d)] for _, r in requests for a in r.asks if not a.count}
    taken = meet(0, [])
    return taken and [" ".join(d.name for n, _, a, d in taken if n == i and not a.admin) for i in range(len(specs))]


def outcome(search, case):
    try:
        return search(*case)
    except Unevaluable:
        return "error"


def test_the_allocator_agrees_with_brute_force():
    endings = Counter()
    for seed in range(1500):
        case = random_case(seed)
        expected = outcome(brute_force, case)
        assert outcome(picks, case) == expected, f"seed {seed}"
        endings[type(expected)] += 1
    assert len(endings) == 3 and min(endings.values()) > 50
