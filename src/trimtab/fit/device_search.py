"""The scheduler's depth-first search for devices, ending where it ends, with the same devices or the same error.

The scheduler tries every ordering of every set. Three shortcuts skip only what is sure to fail: sets are tried in
one order; a device is not tried where its twin has failed; and a branch is dropped once counting rules it out.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from trimtab.fit.device_options import MOST_DEVICES, Need, Option, Tie
from trimtab.fit.device_pools import CounterId, Member
from trimtab.model.dra import Attribute, Unevaluable

MOST_STEPS = 500_000
"""Looks at a device. Counted rather than timed, so that a replay gives the same answer."""


class Search:
    def __init__(self, needs: Sequence[Need], members: Sequence[Member], left: dict[CounterId, int]) -> None:
        self.picks: list[tuple[int, Option, int]] = []
        """Claim, option and device."""
        self._needs = needs
        self._members = members
        self._left = left
        # One overdrawn counter stops every device that draws on any counter beside it.
        self._overdrawn = {ledger for (ledger, _), amount in left.items() if amount < 0}
        self._holders: list[list[int]] = [[] for _ in members]
        self._sizes: Counter[int] = Counter()
        self._tied: dict[Tie, list[Attribute]] = {tie: [] for n in needs for o in n.options for tie in o.ties}
        self._kinds = self._twins()
        self._failed: set[Hashable] = set()
        self._steps = 0
        # Counting ahead must not skip an error that the scheduler would run into.
        self._last_risk = max((at for at, need in enumerate(needs) if _is_risky(need)), default=-1)

    def meet(self, at: int = 0) -> bool:
        """Meet this need and all later ones. On failure nothing has changed."""
        if at == len(self._needs):
            return True
        need = self._needs[at]
        state = self._state(at)
        if state in self._failed:
            return False
        for rank, option in enumerate(need.options):
            if _is_misread(need, rank):
                raise Unevaluable("schedulers differ on a subrequest for all devices that is not the first")
            if not option.count or self._sizes[need.claim] + option.count > MOST_DEVICES:
                continue
            if self._take_all(at, option) if option.ask.count is None else self._take(at, option, option.selected, 0):
                return True
        self._failed.add(state)
        return False

    def _take(self, at: int, option: Option, devices: Sequence[int], have: int) -> bool:
        if have == option.count:
            return self.meet(at + 1)
        claim = self._needs[at].claim
        if self._is_hopeless(at, option, devices, option.count - have):
            return False
        tried: set[int] = set()
        for place, device in enumerate(devices):
            if device in option.errors and self._is_free(claim, option, device):
                raise Unevaluable(option.errors[device])
            if self._kinds[device] in tried or not self._can_take(claim, option, device):
                continue
            self._hold(claim, option, device)
            rest = [other for other in devices[place + 1 :] if self._kinds[other] not in tried]
            if self._take(at, option, rest, have + 1):
                return True
            self._release()
            tried.add(self._kinds[device])
        if option.trouble:
            raise Unevaluable(option.trouble)
        return False

    def _take_all(self, at: int, option: Option) -> bool:
        claim, before = self._needs[at].claim, len(self.picks)
        for device in option.selected:
            if not self._is_available(claim, option, device):
                break
            if not self._agrees(option, device):
                raise Unevaluable("its claim asks for all devices, and they do not all meet its matchAttribute")
            self._hold(claim, option, device)
        else:
            if self.meet(at + 1):
                return True
        while len(self.picks) > before:
            self._release()
        return False

    def _is_free(self, claim: int, option: Option, device: int) -> bool:
        return claim not in self._holders[device] if option.ask.admin else not self._holders[device]

    def _is_available(self, claim: int, option: Option, device: int) -> bool:
        self._spend(1)
        if device not in option.usable or not self._is_free(claim, option, device):
            return False
        member = self._members[device]
        return not member.draws or (
            member.ledger not in self._overdrawn and all(amount <= self._left[c] for c, amount in member.draws)
        )

    def _agrees(self, option: Option, device: int) -> bool:
        attributes = self._members[device].device.attributes
        return all(
            tie[2] in attributes and (not self._tied[tie] or self._tied[tie][0] == attributes[tie[2]])
            for tie in option.ties
        )

    def _can_take(self, claim: int, option: Option, device: int) -> bool:
        return self._is_available(claim, option, device) and self._agrees(option, device)

    def _hold(self, claim: int, option: Option, device: int) -> None:
        # Kubernetes 1.34 also charges the counters for a device that a taint or a tie then rules out, and never
        # gives them back. Later releases have mended that, and it is not copied here.
        member = self._members[device]
        self.picks.append((claim, option, device))
        self._holders[device].append(claim)
        self._sizes[claim] += 1
        for counter, amount in member.draws:
            self._left[counter] -= amount
        for tie in option.ties:
            self._tied[tie].append(member.device.attributes[tie[2]])

    def _release(self) -> None:
        claim, option, device = self.picks.pop()
        self._holders[device].pop()
        self._sizes[claim] -= 1
        for counter, amount in self._members[device].draws:
            self._left[counter] += amount
        for tie in option.ties:
            self._tied[tie].pop()

    def _spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > MOST_STEPS:
            raise Unevaluable("its claims can be combined in too many ways to try")

    def _twins(self) -> list[int]:
        """A number for each device, shared by those that these claims cannot tell apart."""
        options = [option for need in self._needs for option in need.options]
        selected = [set(option.selected) for option in options]
        attributes = sorted({tie[2] for tie in self._tied})
        # Twins stop being alike if admin access may share one between claims. And in a tied request for all
        # devices, their order decides whether a held one ends the attempt before a mismatch makes it an error.
        several = len({need.claim for need in self._needs}) > 1
        alone = {at for o in options if (o.ask.admin and several) or _is_tied_all(o) for at in o.usable}
        kinds: dict[Hashable, int] = {}
        return [
            kinds.setdefault(
                (
                    tuple((at in s, at in o.usable, at in o.errors) for o, s in zip(options, selected, strict=True)),
                    tuple(member.device.attributes.get(name) for name in attributes),
                    member.draws,
                    at if at in alone else None,
                ),
                len(kinds),
            )
            for at, member in enumerate(self._members)
        ]

    def _state(self, at: int) -> Hashable:
        """All that the outcome from here depends on."""
        self._spend(1 + len(self.picks))
        claim = self._needs[at].claim
        held = sorted((self._kinds[device], holder == claim) for holder, _, device in self.picks)
        return at, tuple(held), tuple(tuple(values[:1]) for tie, values in self._tied.items() if tie[0] == claim)

    def _is_hopeless(self, at: int, option: Option, devices: Sequence[int], wanted: int) -> bool:
        if option.errors or option.trouble:
            return False
        open_now = [device for device in devices if self._can_take(self._needs[at].claim, option, device)]
        if self._most_alike(option, open_now) < wanted:
            return True
        if at < self._last_risk or at + 1 == len(self._needs):
            return False
        # Each later need must be met alone, and all of them from the devices that any of them could take.
        union, total = (set(), 0) if option.ask.admin else (set(open_now), wanted)
        for need in self._needs[at + 1 :]:
            viable = []
            for each in need.options:
                could = [device for device in each.selected if self._can_take(need.claim, each, device)]
                if 0 < each.count <= self._most_alike(each, could):
                    viable.append(0 if each.ask.admin else each.count)
                    union.update(could)
            if not viable:
                return True
            total += min(viable)
        return self._most(union) < total

    def _most_alike(self, option: Option, devices: Iterable[int]) -> int:
        """At most how many of these the option can have, since its devices must agree on the tied attributes."""
        groups: dict[tuple[Attribute, ...], list[int]] = {}
        for device in devices:
            attributes = self._members[device].device.attributes
            groups.setdefault(tuple(attributes[tie[2]] for tie in option.ties), []).append(device)
        return max(map(self._most, groups.values()), default=0)

    def _most(self, devices: Iterable[int]) -> int:
        """At most how many of these can be held at once, going by the counters that partitions have in common."""
        most = 0
        hardware: dict[Hashable, list[dict[CounterId, int]]] = {}
        for device in devices:
            if draws := self._members[device].draws:
                (ledger, counter), _ = draws[0]
                hardware.setdefault((ledger, counter.partition("/")[0]), []).append(dict(draws))
                self._spend(len(draws))
            else:
                most += 1
        for partitions in hardware.values():
            least = {counter: min(draws.get(counter, 0) for draws in partitions) for counter in partitions[0]}
            most += min([len(partitions), *(self._left[c] // amount for c, amount in least.items() if amount)])
        return most


def _is_misread(need: Need, rank: int) -> bool:
    """Kubernetes 1.34 confuses such a subrequest with the first one, and later releases do not."""
    option = need.options[rank]
    return rank > 0 and option.ask.count is None and (option.count > 0 or need.options[0].ask.count is None)


def _is_tied_all(option: Option) -> bool:
    return option.ask.count is None and bool(option.ties)


def _is_risky(need: Need) -> bool:
    return any(
        option.errors or option.trouble or _is_tied_all(option) or _is_misread(need, rank)
        for rank, option in enumerate(need.options)
    )
