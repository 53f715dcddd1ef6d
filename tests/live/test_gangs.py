"""ProvisioningRequests and gangs on a real API server, under Cluster Autoscaler's role."""

from tests.rig import objects
from tests.rig.crds import installed
from tests.rig.waiting import wait_for
from trimtab.model.gang import ATOMIC

GPU = {"nvidia.com/gpu": 1}


def test_a_request_is_provisioned_whole_and_consumed_while_what_cannot_be_whole_buys_nothing(rig):
    rig.aws.create_group("gpu", "g6e.xlarge", max_size=3)
    home, pod = f"/api/v1/namespaces/{rig.namespace}", objects.deployment("train", 1, GPU)["spec"]["template"]
    rig.kube.create(f"{home}/podtemplates", {"metadata": {"name": "worker"}, "template": pod})

    def create_pods(name, count, annotations):
        for number in range(count):
            rig.kube.create(
                f"{home}/pods", pod | {"metadata": {"name": f"{name}-{number}", "annotations": annotations}}
            )

    with installed(rig.kube, "autoscaling.x-k8s.io/v1", "ProvisioningRequest", namespace=rig.namespace) as path:

        def ask(name, count):
            spec = {
                "provisioningClassName": ATOMIC,
                "podSets": [{"podTemplateRef": {"name": "worker"}, "count": count}],
            }
            kind = {"apiVersion": "autoscaling.x-k8s.io/v1", "kind": "ProvisioningRequest"}
            rig.kube.create(path, kind | {"metadata": {"name": name}, "spec": spec})

        def wait_until(name, *wanted):
            def conditions():
                listed = rig.kube.get(f"{path}/{name}").get("status", {}).get("conditions", [])
                return [(each["type"], each["status"], each["reason"]) for each in listed]

            wait_for(lambda: wanted in conditions(), f"{name} to be {wanted}")

        ask("huge", 4)
        ask("malformed", 0)
        trimtab = rig.trimtab("--enable-provisioning-requests")
        wait_until("huge", "Provisioned", "False", "CapacityIsNotFound")
        wait_until("malformed", "Failed", "True", "FailedToCreatePods")
        assert (rig.aws.sizes(), trimtab.logged(what="PodGroups")) == ({}, [])

        ask("train", 2)
        wait_until("train", "Provisioned", "True", "CapacityIsProvisioned")
        assert len(rig.nodes()) == 2
        create_pods("train", 2, {"autoscaling.x-k8s.io/consume-provisioning-request": "train"})
        wait_until("train", "BookingExpired", "True", "CapacityBookingConsumed")

        # That role may not read PodGroups, so the gang is known by its pods alone.
        trimtab.stop()
        create_pods("tune", 2, {"scheduling.k8s.io/group-name": "tune"})
        trimtab = rig.trimtab()
        wait_for(lambda: trimtab.metric("trimtab_unplaced_pods") == 2, "the gang to be turned down")
        trimtab.wait_loops()
        assert (rig.aws.sizes(), len(trimtab.logged(what="PodGroups"))) == ({"gpu": 2}, 1)
