"""A pod with the constraints that its scheduler's profile adds."""

from msgspec.structs import replace

from trimtab.model.frozen import intern
from trimtab.model.pod import Pod, Role
from trimtab.model.profile import Profile
from trimtab.model.selector import equal_to
from trimtab.model.topology import PodSelector, Scope, Term

_SPREAD_OWNERS = ("ReplicaSet", "ReplicationController", "StatefulSet")
_OWN_LABELS = ("statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index", "controller-revision-hash")


def profiled(pod: Pod, profile: Profile) -> Pod:
    if not (profile.added_affinity or profile.default_spread) or pod.role is not Role.WORKLOAD:
        return pod
    own = pod.shape.constraints
    # A pod from a snapshot may have been through here before.
    done = own.affinity and all(any(set(b) <= set(a) for b in profile.added_affinity) for a in own.affinity)
    if profile.added_affinity and not done:
        own = replace(own, affinity=tuple(a + b for a in own.affinity or ((),) for b in profile.added_affinity))
    if not pod.states_spread and pod.owner and pod.owner.kind in _SPREAD_OWNERS:
        # The labels that all its controller's pods share select the same pods as the controller's own selector.
        shared = equal_to({key: value for key, value in pod.labels.items() if key not in _OWN_LABELS})
        peers = PodSelector(shared, (Scope((pod.namespace,)),), "live")
        spread = (replace(each, term=Term(peers, each.term.key), selects_self=True) for each in profile.default_spread)
        own = replace(own, spread=tuple(spread))
    return replace(pod, shape=intern(replace(pod.shape, constraints=own)))
