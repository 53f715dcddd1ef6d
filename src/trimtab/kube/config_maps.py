"""The two ConfigMaps that steer a running controller, each followed as a kind of its own."""

from trimtab.kube.client.api import Api
from trimtab.kube.codec import priorities, wire
from trimtab.kube.codec.resource import Resource
from trimtab.kube.status_map.controls import decode_controls, read_controls
from trimtab.model.controls import Controls, Priorities
from trimtab.model.errors import Forbidden, NotFound
from trimtab.model.objects import Replace


def controls_map(namespace: str, name: str) -> Resource:
    return Resource(
        Controls,
        "ConfigMap",
        "v1",
        "configmaps",
        wire.ConfigMap,
        decode_controls,
        lambda stub, _: read_controls("", stub.key),
        only=(namespace, name),
    )


def priorities_map(namespace: str) -> Resource:
    return Resource(
        Priorities,
        "ConfigMap",
        "v1",
        "configmaps",
        wire.ConfigMap,
        priorities.decode_priorities,
        lambda stub, fault: Priorities(stub.key, fault=fault),
        only=(namespace, priorities.NAME),
    )


def fetch(api: Api, resource: Resource) -> Replace:
    """With `get` alone, which is all that some roles allow."""
    assert resource.only
    key = "/".join(resource.only)
    try:
        return Replace(resource.kind, [resource.read(api.get(resource.path_of(key)))[0]])
    except NotFound:
        return Replace(resource.kind, ())
    except Forbidden:
        return Replace(resource.kind, (), f"the ConfigMap {key} may not be read; grant that in the role")
