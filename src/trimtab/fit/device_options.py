"""What each request of a pod's claims could take from a node's devices, worked out before any search."""

from collections.abc import Mapping, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass, field

from trimtab.fit.device_pools import Member, Pool
from trimtab.model.dra import Ask, ClaimSpec, DeviceClass, DeviceId, DeviceRequest, Matcher, Unevaluable

MOST_DEVICES = 32
"""In one claim."""

Tie = tuple[int, int, str]
"""A matchAttribute constraint: its claim, its place in the claim, and the attribute."""


@dataclass(slots=True)
class Option:
    """One way to meet a request. Devices are positions in the list of all members."""

    ask: Ask
    ties: tuple[Tie, ...]
    count: int = 0
    selected: list[int] = field(default_factory=list)
    """Those that the selectors accept or fail on. For All, that includes any which it cannot have."""
    usable: set[int] = field(default_factory=set)
    """Those of the selected that nothing settled rules out: a holder, a taint, an unknown feature."""
    errors: dict[int, str] = field(default_factory=dict)
    """Where a selector fails. That is an error only if the scheduler's search gets as far as the device."""
    trouble: str = ""
    """An error that comes once every device has been tried."""
    doubt: str = ""
    """Why it might be met after all, with a device that trimtab cannot judge."""


@dataclass(frozen=True, slots=True)
class Need:
    claim: int
    options: tuple[Option, ...]


@dataclass(frozen=True)
class Offer:
    """A node's devices, and what it takes to judge them."""

    pools: Sequence[Pool]
    members: Sequence[Member]
    classes: Mapping[str, DeviceClass]
    in_use: AbstractSet[DeviceId]
    matches: Matcher

    def needs(self, claims: Sequence[ClaimSpec]) -> list[Need]:
        needs: list[Need] = []
        for number, claim in enumerate(claims):
            if claim.unknown:
                raise Unevaluable(f"its claim uses {claim.unknown}, which trimtab cannot evaluate")
            own = [Need(number, self._options(number, claim, request)) for request in claim.requests]
            least = sum(min((option.count for option in need.options), default=0) for need in own)
            if least > MOST_DEVICES:
                raise Unevaluable(f"its claim asks for {least} devices, and a claim holds at most {MOST_DEVICES}")
            needs += own
        return needs

    def _options(self, number: int, claim: ClaimSpec, request: DeviceRequest) -> tuple[Option, ...]:
        options = []
        for ask in request.asks:
            ties = ((number, at, c.attribute) for at, c in enumerate(claim.constraints) if c.covers(request, ask))
            option = Option(ask, tuple(ties))
            self._select(option)
            if ask.count is None:
                self._require_certainty(option)
            else:
                option.trouble = next((f"{pool} is invalid: {pool.flaw}" for pool in self.pools if pool.flaw), "")
            option.count = len(option.selected) if ask.count is None else ask.count
            options.append(option)
        return tuple(options)

    def _select(self, option: Option) -> None:
        ask = option.ask
        if not (device_class := self.classes.get(ask.device_class)):
            raise Unevaluable(f"the device class {ask.device_class} does not exist")
        if device_class.unknown:
            raise Unevaluable(f"the device class {ask.device_class} has {device_class.unknown}")
        selectors = device_class.selectors + ask.selectors
        for at, member in enumerate(self.members):
            device, driver = member.device, member.id[0]
            held = not ask.admin and member.id in self.in_use
            if held and ask.count is not None and not device.unknown:
                continue
            try:
                # The scheduler runs the selectors before it asks whether the node can reach the device.
                if not all(self.matches(selector, driver, device) for selector in selectors) or device.reach:
                    continue
            except Unevaluable as error:
                option.errors[at] = str(error)
            option.selected.append(at)
            if device.unknown:
                option.doubt = f"a device of {driver} uses {device.unknown}, which trimtab cannot evaluate"
            elif not held and all(any(t.tolerates(taint) for t in ask.tolerations) for taint in device.taints):
                option.usable.add(at)

    def _require_certainty(self, option: Option) -> None:
        """What "all" means must be known at the start, even of pools that have nothing to do with the request."""
        for pool in self.pools:
            if not pool.complete or pool.flaw:
                state = "incomplete" if not pool.complete else f"invalid: {pool.flaw}"
                raise Unevaluable(f"its claim asks for all devices, and {pool} is {state}")
        if problem := option.doubt or next(iter(option.errors.values()), ""):
            raise Unevaluable(problem)
