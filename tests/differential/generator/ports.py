"""Host ports."""

from tests.differential.generator.resources import add_init_container
from tests.differential.generator.scene import Draft, Scene


def open_ports(scene: Scene, pod: Draft) -> None:
    dice = scene.dice
    host_network = dice.chance(0.2)
    if host_network:
        pod.spec["hostNetwork"] = True
        pod.note("ports: hostNetwork")
    for number in dice.some([80, 443]):
        port = {"containerPort": number}
        if host_network:
            # Left out, it defaults to the container's port.
            port |= {"hostPort": number} if dice.chance(0.3) else {}
        elif dice.chance(0.9):
            port = {"containerPort": dice.pick(80, 8080), "hostPort": number}
        if dice.chance(0.4):
            port["protocol"] = dice.pick("TCP", "TCP", "UDP", "UDP", "SCTP")
            pod.note("ports: protocol")
        if dice.chance(0.5):
            port["hostIP"] = dice.pick("0.0.0.0", "192.0.2.1", "192.0.2.1", "192.0.2.2", "::")
            pod.note("ports: address")

        holder = dice.weighted({"container": 7, "sidecar": 2 * scene.release.counts_sidecar_ports, "init container": 1})
        if holder == "container":
            target = pod.spec["containers"][0]
        else:
            target = add_init_container(pod, sidecar=holder == "sidecar")
        target.setdefault("ports", []).append(port)
        pod.note(f"ports: on {holder}")
