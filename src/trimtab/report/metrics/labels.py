"""Our facts in the words that Cluster Autoscaler's metric labels use."""

from typing import NamedTuple

from trimtab.accelerators.vendors import Vendors
from trimtab.model.dra import DeviceClass, DeviceSlice
from trimtab.model.plan import GroupView
from trimtab.model.policy import Policy
from trimtab.model.reasons import Reason, Why
from trimtab.model.taint import CANDIDATE_TAINT, REMOVAL_TAINT
from trimtab.state.store import Store

_OTHER = "NotUnneededOtherReason"
_UNREMOVABLE = {
    "ScaleDownDisabledAnnotation": [Why.ANNOTATED],
    "ScaleDownUnreadyDisabled": [Why.UNREADY_OFF],
    "NotAutoscaled": [Why.UNMANAGED],
    "NotUnneededLongEnough": [Why.WAITING],
    "NotUnreadyLongEnough": [Why.UNREADY_WAITING],
    "NodeGroupMinSizeReached": [Why.GROUP_AT_MIN],
    "MinimalResourceLimitExceeded": [Why.UNDER_TOTAL],
    "CurrentlyBeingDeleted": [Why.LEAVING],
    "NotUnderutilized": [Why.BUSY],
    "NoPlaceToMovePods": [Why.NO_PLACE, Why.IMMOVABLE, Why.TIED],
    "BlockedByPod": [
        *(Why.NOT_SAFE, Why.NO_CONTROLLER, Why.CONTROLLER_GONE, Why.CUSTOM_CONTROLLER, Why.FEW_REPLICAS),
        *(Why.SYSTEM_POD, Why.LOCAL_STORAGE, Why.RETURNS, Why.BUDGET, Why.BUDGET_SPENT, Why.BUDGETS_OVERLAP),
        Why.IN_GANG,
    ],
    "BlockedByOnCompletionPod": [Why.COMPLETING],
    "UnexpectedError": [Why.UNREADABLE],
}
UNREMOVABLE_REASONS = (*_UNREMOVABLE, _OTHER)
_BY_WHY = {why: label for label, whys in _UNREMOVABLE.items() for why in whys}

_TAINT_DOMAIN = "-taint.cluster-autoscaler.kubernetes.io/"


def unremovable_reason(reason: Reason) -> str:
    return _BY_WHY.get(reason.why, _OTHER)


def taint_type(key: str, policy: Policy) -> str:
    if key in (REMOVAL_TAINT, CANDIDATE_TAINT):
        return key
    if key.startswith(("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/")):
        return key
    if key.startswith(f"ignore{_TAINT_DOMAIN}"):
        return f"ignore{_TAINT_DOMAIN}"
    named = key in (*policy.startup_taint, *policy.ignore_taint)
    if named or key.startswith((f"startup{_TAINT_DOMAIN}", *policy.startup_taint_prefix)):
        return "startup-taint"
    return "status-taint" if key in policy.status_taint or key.startswith(f"status{_TAINT_DOMAIN}") else "other"


class Hardware(NamedTuple):
    """The fields are named for their labels. All are empty for a plain node."""

    gpu_resource_name: str = ""
    gpu_name: str = ""
    dra_drivers: str = ""


def hardware_of(view: GroupView, vendors: Vendors, store: Store) -> Hardware:
    node = view.template
    resource = min(vendors.devices_in(node.allocatable), default="")
    name = vendors.kind_of(node.labels) or ("generic" if resource else "")
    # Until one of its nodes has been seen, a template has whichever drivers it might run, installed or not.
    installed = store.all(DeviceClass).keys() | {each.driver for each in store.all(DeviceSlice).values()}
    return Hardware(resource, name, ",".join(driver for driver in view.drivers if driver in installed))
