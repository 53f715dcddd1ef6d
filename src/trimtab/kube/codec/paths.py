"""Where the API server serves things."""


def collection_path(group_version: str, plural: str, namespace: str = "") -> str:
    root = "/api" if group_version == "v1" else "/apis"
    return f"{root}/{group_version}{namespace and '/namespaces/' + namespace}/{plural}"


def object_path(group_version: str, plural: str, key: str) -> str:
    """The key is "namespace/name", or a name alone."""
    namespace, _, name = key.rpartition("/")
    return f"{collection_path(group_version, plural, namespace)}/{name}"
