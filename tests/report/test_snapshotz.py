"""/snapshotz, under the keys that scripts for Cluster Autoscaler's read."""

import json
from concurrent.futures import ThreadPoolExecutor

from tests.builders import decode, pod
from tests.report.stories import two_underused_nodes
from tests.rig.waiting import wait_for

ENABLED = "--debugging-snapshot-enabled"


def ask(watched, meanwhile):
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(watched.get, "/snapshotz")
        wait_for(lambda: meanwhile() or answer.done(), "the snapshot")
    return answer.result().status, json.loads(answer.result().body)


def test_it_waits_for_a_loop_and_shows_nodes_pods_and_templates(watch):
    watched = two_underused_nodes(watch(ENABLED, "--scale-down-enabled=false"))
    watched.cloud.boot_delay = float("inf")
    secret = [{"name": "main", "args": ["hunter2"], "resources": {"requests": {"cpu": "3500m"}}}]
    watched.cluster.put(pod("next", containers=secret, nodeSelector={"node.kubernetes.io/instance-type": "m5.xlarge"}))
    watched.run(20)

    status, snapshot = ask(watched, lambda: watched.run(10))

    assert (status, list(snapshot["TemplateNodes"]), "hunter2" in str(snapshot)) == (200, ["cpu"], False)
    hosts = {each["Node"]["metadata"]["name"]: each for each in snapshot["NodeList"]}
    assert [len(each["Pods"]) for each in hosts.values()] == [1, 1, 0]
    assert decode("Node", hosts["roomy"]["Node"]).allocatable == watched.cluster.nodes["roomy"].allocatable
    [waiting] = snapshot["UnscheduledPodsCanBeScheduled"]
    assert decode("Pod", waiting).shape == watched.cluster.pods["ns/next"].shape


def test_of_two_requests_one_is_turned_away_and_the_other_ends_with_the_process(watch):
    watched = watch(ENABLED)
    watched.run(5)
    with ThreadPoolExecutor(2) as pool:
        answers = [pool.submit(watched.get, "/snapshotz") for _ in range(2)]
        wait_for(lambda: any(each.done() for each in answers), "the refusal")
        wait_for(lambda: watched.observer.close() or all(each.done() for each in answers), "the other answer")
    assert sorted(each.result().status for each in answers) == [429, 503]
