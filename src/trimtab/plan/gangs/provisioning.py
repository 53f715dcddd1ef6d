"""ProvisioningRequests: each is a gang of pods that do not exist yet, and its conditions say how that gang fares.

The conditions are the record of how far a request has come, so a restart loses only the pauses between retries.
"""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from trimtab.model.custom import Condition, PodTemplate, Status, StatusUpdate
from trimtab.model.gang import ATOMIC, CHECK_CAPACITY, ProvisioningRequest
from trimtab.model.group import Oddity
from trimtab.model.memory import Backoff, Memory
from trimtab.model.objects import FEATURES
from trimtab.model.pod import Pod
from trimtab.model.policy import Policy
from trimtab.model.reasons import Reason
from trimtab.plan.gangs.muster import Muster
from trimtab.plan.gangs.roster import Gang, Roster, Wish, batched, wants_one_zone, zone_of
from trimtab.state.snapshot import Snapshot

BOOKING_TIME = 600
_LIFETIME = 7 * 24 * 3600
_TEMPLATE_LAG = 30
"""How long after a request its PodTemplates may still turn up. Failure is final."""
_MOST_REASONS = 3
_ACCEPTED = Condition("Accepted", True, "Accepted", "trimtab serves this request")


class Requests:
    """Adds the requests' gangs to the roster. The results are left in the public attributes."""

    def __init__(self, roster: Roster, snapshot: Snapshot, memory: Memory, policy: Policy, now: float) -> None:
        self._roster, self._snapshot, self._memory, self._policy, self._now = roster, snapshot, memory, policy, now
        self._open: list[ProvisioningRequest] = []
        self.statuses: list[StatusUpdate] = []
        self.retries: dict[str, Backoff] = {}
        for _, request in sorted(snapshot.all(ProvisioningRequest).items()):
            if _holding(request, "Failed") or _holding(request, "BookingExpired"):
                continue
            if not policy.enable_provisioning_requests:
                roster.oddities.append(Oddity(_name(request), "it is ignored without --enable-provisioning-requests"))
            elif not self._is_ours(request) or FEATURES[PodTemplate] in snapshot.off:
                continue
            elif provisioned := _holding(request, "Provisioned"):
                self._keep(request, provisioned.since)
            else:
                self._consider(request)

    def answer(self, muster: Muster) -> None:
        for request in self._open:
            name = _name(request)
            if name in muster.refused:
                self._turn_down(request, "CapacityIsNotFound", _explained(muster.refused[name]))
            elif name not in muster.ready:
                self._say(request, Condition("Provisioned", False, "CapacityIsOnItsWay", "its nodes are not all ready"))
            else:
                launch = self._memory.launches.get(name)
                reason = "CapacityIsProvisioned" if launch and launch.nodes else "CapacityIsFound"
                self._say(request, Condition("Provisioned", True, reason, "there is room for all its pods"))

    def _is_ours(self, request: ProvisioningRequest) -> bool:
        """One that names no class is nobody's, and is told so."""
        instance, named = self._policy.check_capacity_processor_instance, request.provisioning_class
        if named == CHECK_CAPACITY:
            return request.processor == instance
        return named == instance + CHECK_CAPACITY if instance else named in (ATOMIC, "")

    def _consider(self, request: ProvisioningRequest) -> None:
        age = self._now - request.created if request.created else 0
        retry, absent = self._memory.request_retries.get(request.key), self._absent_template(request)
        if retry:
            self.retries[request.key] = retry
        if request.fault or not request.provisioning_class:
            self._fail(request, "FailedToCreatePods", request.fault or "it names no class; set provisioningClassName")
        elif age >= _LIFETIME:
            self._fail(request, "Expired", "it was not provisioned within 7 days")
        elif absent and age < _TEMPLATE_LAG and not self._memory.timers_run_out:
            self._say(request, Condition("Provisioned", False, "FailedToCreatePods", absent))
        elif absent:
            self._fail(request, "FailedToCreatePods", absent)
        elif not (retry and self._now < retry.until):
            wish: Wish = "buy" if request.provisioning_class == ATOMIC else "check"
            if hindrance := self._enlist(request, self._pods(request, ()), wish):
                self._roster.oddities.append(Oddity(_name(request), hindrance))
                self._turn_down(request, "FailedToCheckCapacity", hindrance)
            else:
                self._open.append(request)
        else:  # Said again, in case the first write was lost.
            self._say(request, Condition("Provisioned", False, retry.code, retry.cause))

    def _keep(self, request: ProvisioningRequest, since: float) -> None:
        """Hold its room until its pods have taken it, or for the booking time."""
        bound = [pod for pod in self._snapshot.owners.gangs.consumers.get(request.key, {}).values() if pod.node]
        if self._now >= since + BOOKING_TIME:
            self._say(request, Condition("BookingExpired", True, "CapacityReservationTimeExpired", "its time is up"))
        elif absent := request.fault or self._absent_template(request):
            self._fail(request, "FailedToBookCapacity", absent)
        elif pods := self._pods(request, bound):
            self._enlist(request, pods, "keep", zone_of(bound, self._snapshot))
        else:
            self._say(request, Condition("BookingExpired", True, "CapacityBookingConsumed", "all its pods have nodes"))

    def _enlist(self, request: ProvisioningRequest, pods: Sequence[Pod], wish: Wish, zone: str = "") -> str:
        """Returns why it cannot be planned for, if so."""
        policy = replace(self._policy, new_pod_scale_up_delay=0)
        backlog = batched(pods, self._snapshot, self._memory, policy, self._now)
        if backlog.held:
            return f"{backlog.held[0].pods[0]}: {backlog.held[0].reasons[0][1]}"
        one_zone = wants_one_zone(pods, self._snapshot)
        self._roster.gangs.append(
            Gang(_name(request), backlog.batches, len(pods), one_zone, zone if one_zone else "", wish)
        )
        return ""

    def _pods(self, request: ProvisioningRequest, bound: Sequence[Pod]) -> list[Pod]:
        """Those still to be placed. Admission may have changed a pod, and then it counts for the largest set."""
        templates = [self._snapshot.all(PodTemplate)[key].pod for key, _ in request.pod_sets]
        counts = [count for _, count in request.pod_sets]
        for pod in bound:
            alike = [(left > 0, templates[i].shape.demand == pod.shape.demand, left) for i, left in enumerate(counts)]
            counts[alike.index(max(alike))] -= 1
        wanted = (template for template, count in zip(templates, counts, strict=True) for _ in range(count))
        return [
            replace(template, key=f"{request.key} (pod {number})", created=request.created, node="", scale_up_delay=0)
            for number, template in enumerate(wanted, 1)
        ]

    def _absent_template(self, request: ProvisioningRequest) -> str:
        absent = [key for key, _ in request.pod_sets if key not in self._snapshot.all(PodTemplate)]
        return f"there is no PodTemplate {absent[0]}; create that first" if absent else ""

    def _turn_down(self, request: ProvisioningRequest, reason: str, message: str) -> None:
        if not request.retries and request.provisioning_class != ATOMIC:
            self._say(request, Condition("Failed", True, reason, message))
            return
        last, policy = self.retries.get(request.key), self._policy
        pause = 2 * last.length if last else policy.provisioning_request_initial_backoff_time
        pause = min(pause, policy.provisioning_request_max_backoff_time)
        self.retries[request.key] = Backoff(self._now, pause, message, reason)
        self._say(request, Condition("Provisioned", False, reason, message))

    def _fail(self, request: ProvisioningRequest, reason: str, message: str) -> None:
        self._roster.oddities.append(Oddity(_name(request), message))
        self._say(request, Condition("Failed", True, reason, message))

    def _say(self, request: ProvisioningRequest, condition: Condition) -> None:
        self.statuses.append(StatusUpdate(request, Status([_ACCEPTED, condition])))


def _name(request: ProvisioningRequest) -> str:
    return f"ProvisioningRequest {request.key}"


def _holding(request: ProvisioningRequest, name: str) -> Condition | None:
    condition = request.status.condition(name)
    return condition if condition and condition.holds else None


def _explained(reasons: Sequence[tuple[str, Reason]]) -> str:
    """The verdict, and the rarest of the groups' reasons: most groups are merely the wrong kind."""
    groups: dict[str, list[str]] = defaultdict(list)
    for group, reason in reasons[1:]:
        groups[str(reason)].append(group or "any group")
    rarest = sorted(groups.items(), key=lambda each: len(each[1]))[:_MOST_REASONS]
    return "; ".join([str(reasons[0][1]), *(f"{', '.join(names[:_MOST_REASONS])}: {text}" for text, names in rarest)])
