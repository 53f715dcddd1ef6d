"""The live cluster, as the flags describe it."""

from collections.abc import Callable

from lightkube import SingleConfig

from trimtab.cli.flags.flag import Options, policy_from
from trimtab.kube.client.api import Api
from trimtab.kube.client.config import load_config
from trimtab.kube.client.throttle import Throttle
from trimtab.kube.cluster import KubeCluster
from trimtab.kube.codec.kinds import RESOURCES, with_template
from trimtab.kube.codec.resource import Resource
from trimtab.kube.config_maps import controls_map, priorities_map
from trimtab.kube.status_map.account import Account
from trimtab.model.objects import DEVICES, FEATURES


def find_cluster(options: Options) -> SingleConfig:
    return load_config(options["kubeconfig"], server=options["kubernetes"], context=options["context"])


def connect_cluster(
    config: SingleConfig,
    options: Options,
    before_write: Callable[[], None] = lambda: None,
    account: Account | None = None,
) -> KubeCluster:
    throttle = Throttle(options["kube_client_qps"], options["kube_client_burst"])
    api = Api(config, before_write=before_write, throttle=throttle)
    return KubeCluster(api, options["namespace"], options["status_config_map_name"], account)


def followed(options: Options) -> list[Resource]:
    """The kinds that decisions rest on, under these flags."""
    claims, namespace = options["enable_dynamic_resource_allocation"], options["namespace"]
    wanted = (each for each in RESOURCES if not each.flags or any(options.get(flag) for flag in each.flags))
    if policy_from(options).keeps_buffers:
        wanted = (with_template(each) for each in wanted)
    return [
        *(each for each in wanted if claims or FEATURES.get(each.kind) != DEVICES),
        controls_map(namespace, options["status_config_map_name"]),
        *[priorities_map(namespace)] * ("priority" in options["expander"]),
    ]
