from functools import partial

from tests.doctor.schema import checked
from tests.rig import rbac
from tests.rig.aws import TEMPLATE_TAG


def test_doctor_warns_under_cluster_autoscalers_role_and_fails_under_less(rig):
    doctor = partial(rig.command, "doctor", "-ojson", "--expander=priority", env={"AWS_MAX_ATTEMPTS": "1"})
    rig.aws.create_group("cpu", "m5.xlarge", desired=1, tags={f"{TEMPLATE_TAG}/resources/memory": "64Gi"})
    rig.wait_nodes(1)
    assert rig.command("pause", "cpu", "--direction=up").returncode == 0
    result = doctor()
    document, findings, results = checked(result.stdout)
    assert (result.returncode, result.stderr) == (0, "")
    assert rbac.ACCOUNT in document["checks"][0]["detail"]
    assert findings == {
        ("ResourceMismatch", "group cpu"),
        ("Paused", "group cpu"),
        ("BrokenPriorities", "ConfigMap cluster-autoscaler-priority-expander"),
        ("EstimatedPrice", "prices"),
        ("UncheckedPermission", "autoscaling:DescribeInstanceRefreshes"),  # moto lacks it.
        ("UncheckedPermission", "AWS writes"),
    }
    assert "skipped" not in results.values()

    rules = [rule for rule in rbac.without("poddisruptionbudgets") if "resourceslices" not in rule["resources"]]
    rbac.create_account(rig.kube, "doctor", rules)
    token = rbac.request_token(rig.kube, 600, "doctor")
    kubeconfig = rig.control_plane.write_kubeconfig(rig.kubeconfig.with_name("doctor"), token)
    result = doctor(f"--kubeconfig={kubeconfig}")
    assert result.returncode == 1
    assert checked(result.stdout)[1] - findings == {
        ("MissingPermission", "poddisruptionbudgets"),
        *(("MissingOptionalPermission", each) for each in ("resourceslices", "deviceclasses", "resourceclaims")),
    }
