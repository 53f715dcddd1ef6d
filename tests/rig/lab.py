"""`make lab`: the test rig, kept running for a person to try trimtab on."""

import contextlib
import fcntl
import shlex
import shutil
import signal
import sys
import time

import yaml

from tests.rig import objects, tools
from tests.rig.environment import isolate, shell_script
from tests.rig.ports import LOOPBACK
from tests.rig.rig import DISCOVERY_FLAG, Rig
from tests.rig.servers import start_servers

LAB = tools.ROOT / ".lab"
GROUPS = {
    "cpu": "m5.xlarge",
    "nvidia": "g6e.xlarge",
    "inferentia": "inf2.xlarge",
    "trainium": "trn1.2xlarge",
    "amd": "g4ad.xlarge",
    "gaudi": "dl1.24xlarge",
}
WORKLOADS = {
    "cpu": {},
    "nvidia": {"nvidia.com/gpu": 1},
    "neuron": {"aws.amazon.com/neuron": 1},
    "amd": {"amd.com/gpu": 1},
    "gaudi": {"habana.ai/gaudi": 4},
}
WELCOME = f"""
The lab is up, with these empty groups: {", ".join(GROUPS.values())}.
Ctrl-C ends it. In each of two other terminals:

  source .lab/env

In one:

  trimtab run --address={LOOPBACK}:8085 {DISCOVERY_FLAG} \\
    --scale-down-unneeded-time=20s --scale-down-delay-after-add=20s

In the other:

  kubectl create -f .lab/nvidia.yaml    # there is one each for {", ".join(WORKLOADS)}
  kubectl get nodes -w -L node.kubernetes.io/instance-type
  kubectl scale deployment nvidia --replicas=0
"""


def furnish(rig: Rig) -> None:
    # Slow enough to watch.
    rig.kubelet.boot_delay = 5
    rig.kubelet.plugin_delay = 5
    for name, instance_type in GROUPS.items():
        rig.aws.create_group(name, instance_type)
    for name, devices in WORKLOADS.items():
        manifest = objects.deployment(name, 2, {"cpu": 2, "memory": "4Gi"} | devices)
        (LAB / f"{name}.yaml").write_text(yaml.safe_dump(manifest))
    programs = shlex.quote(f"{tools.TRIMTAB.parent}:{tools.binary('kubectl').parent}")
    script = shell_script(KUBECONFIG=rig.admin_kubeconfig, AWS_ENDPOINT_URL=rig.aws.url)
    (LAB / "env").write_text(f'{script}export PATH={programs}:"$PATH"\n')


def run() -> None:
    state = LAB / "state"
    shutil.rmtree(state, ignore_errors=True)
    with start_servers(state) as servers, Rig(servers, state) as rig:
        furnish(rig)
        print(WELCOME, flush=True)
        while True:
            rig.check()
            time.sleep(1)


def main() -> None:
    isolate()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    LAB.mkdir(exist_ok=True)
    with (LAB / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            sys.exit("A lab is already running here: `source .lab/env` to use it.")
        with contextlib.suppress(KeyboardInterrupt):
            run()


if __name__ == "__main__":
    main()
