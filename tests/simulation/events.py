"""What can happen in a story: work that comes and goes. Each event takes the run, and plain values."""

from tests.builders import GPU, SAFE_TO_EVICT, budget, daemon_set, pod
from tests.gangs.objects import VOLCANO, pod_group
from tests.simulation.truth import works

DEVICES = {"nvidia": GPU, "amd": "amd.com/gpu", "neuron": "aws.amazon.com/neuron", "gaudi": "habana.ai/gaudi"}


def _template(name, requests, **details):
    tolerations = [{"key": key, "operator": "Exists"} for key in requests if key in DEVICES.values()]
    return pod(name, requests, labels={"app": name}, tolerations=tolerations, status={}, **details)


def shake(run):
    """Demand or supply changes, so the fleet may rightly get dearer."""
    run.referee.cost_before = None


def service(run, name, replicas, requests):
    shake(run)
    run.cluster.deploy(_template(name, requests), replicas)


def job(run, name, replicas, requests, seconds):
    shake(run)
    run.cluster.deploy(_template(name, requests, owner="Job", annotations={SAFE_TO_EVICT: "false"}), replicas)
    run.later(seconds, ends, name)


def gang(run, name, members, requests):
    shake(run)
    run.cluster.put(pod_group(members, name))
    run.cluster.deploy(_template(name, requests, owner="Job", annotations={VOLCANO: name}), members)


def ends(run, name):
    shake(run)
    run.cluster.complete(f"ns/{name}")


def disruption_budget(run, name, allowed):
    run.cluster.protect(budget(name, allowed, app=name))


def daemons(run):
    run.cluster.add_daemon_set(daemon_set("agent", {"cpu": 0.1}, tolerations=[{"operator": "Exists"}]))


def price_the_fleet(run):
    """From here on it may only get cheaper, if it serves every pod now."""
    nodes, groups = run.cluster.nodes, run.cloud.groups.values()
    whole = all(
        g.size == len(g.instances) and all(works(nodes.get(i.id), g) and not i.interruption for i in g.instances)
        for g in groups
    )
    if whole and all(run.cloud.group_of(each.node) for each in run.cluster.pods.values()):
        run.referee.cost_before = run.cloud.hourly_cost
