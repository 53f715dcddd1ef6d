"""Accelerator groups go from zero to one and back through Cluster API, and the real scheduler binds the pods."""

import json

from tests.doctor.schema import checked
from tests.live.test_chart import complaints, install, run_its_pod
from tests.live.test_scheduling import gpu_where, wait_unschedulable
from tests.rig import rbac
from tests.rig.machines import CAPACITY, CHART_RULES, DEPLOYMENT, POOL, SET, Machines, installed
from tests.rig.rig import EAGER_SCALE_DOWN
from tests.rig.tools import SERVES_DRA

TYPES = {"nvidia": "g6e.xlarge", "amd": "g4ad.xlarge"}


def there_and_back(rig, capi, trimtab, apps):
    with capi.running():
        pods = rig.wait_running(len(apps))
        trimtab.wait_loops()
        assert all(pod["spec"]["nodeName"].startswith(pod["metadata"]["labels"]["app"]) for pod in pods)
        assert capi.sizes() == dict.fromkeys(apps, 1)
        for app in apps:
            rig.scale(app, 0)
        rig.wait_nodes(0)
        trimtab.wait_loops()
    assert (capi.sizes(), len(trimtab.logged(msg="resized group"))) == ({}, len(apps))


def test_by_annotations_under_the_roles_of_cluster_autoscalers_chart(rig, tmp_path):
    with installed(rig.kube, "v1beta1"):
        capi = Machines(rig.kube, "v1beta1", rig.namespace)
        for (vendor, instance_type), kind in zip(TYPES.items(), (DEPLOYMENT, SET), strict=True):
            stated = {"cpu": "4", "memory": "15Gi", "gpu-count": "1", "gpu-type": f"{vendor}.com/gpu"}
            annotations = {CAPACITY + key: value for key, value in stated.items()} | {"trimtab/hourly-price": "2.5"}
            capi.add(vendor, instance_type, kind=kind, annotations=annotations)
            rig.deploy(vendor, requests={f"{vendor}.com/gpu": 1})

        def flags(account, rules):
            rbac.create_account(rig.kube, account, rules)
            config = rig.control_plane.write_kubeconfig(tmp_path / account, rbac.request_token(rig.kube, 600, account))
            rule = "--node-group-auto-discovery=clusterapi:clusterName=work"
            return "--cloud-provider=clusterapi", f"--cloud-config={config}", rule

        chart, reader = flags("management", CHART_RULES), flags("reader", CHART_RULES[:1])
        wait_unschedulable(rig, 2)
        planned = json.loads(rig.command("plan", "--live", "-ojson", *chart).stdout)
        assert ([each["add"] for each in planned["scaleUp"]], planned["cost"]["added"]) == ([1, 1], 5)
        document, findings, _ = checked(rig.command("doctor", "-ojson", *reader).stdout)
        errors = {each["subject"] for each in document["findings"] if each["severity"] == "error"}
        assert errors == {"machinedeployments/scale"}
        assert ("UntaintedAccelerators", f"group {SET}/{rig.namespace}/amd") in findings

        trimtab = rig.trimtab(*chart, *EAGER_SCALE_DOWN)
        there_and_back(rig, capi, trimtab, TYPES)
        assert trimtab.complaints() == []


def test_by_infrastructure_templates_as_our_own_chart_installs_it(rig):
    with installed(rig.kube, "v1beta2"):
        capi = Machines(rig.kube, "v1beta2", rig.namespace)
        capi.add("amd", TYPES["amd"], kind=POOL)
        rig.deploy("amd", requests={"amd.com/gpu": 1})
        if SERVES_DRA:
            capi.dra.add("nvidia")
            stated = {CAPACITY + "dra-driver": "gpu.nvidia.com", CAPACITY + "gpu-count": "1"}
            capi.add("nvidia", TYPES["nvidia"], status={"capacity": {"cpu": 4, "memory": "30Gi"}}, annotations=stated)
            rig.deploy("nvidia", **gpu_where(rig, "device.driver == 'gpu.nvidia.com'"))
        values = {"cloudProvider": "clusterapi", "autoDiscovery": {"clusterName": "work"}, "extraEnv": {"TZ": "UTC"}}
        namespace = install(rig, **values, customArgs=EAGER_SCALE_DOWN)
        trimtab = run_its_pod(rig, namespace)
        there_and_back(rig, capi, trimtab, ["amd", "nvidia"] if SERVES_DRA else ["amd"])
        assert complaints(trimtab, namespace) == []
