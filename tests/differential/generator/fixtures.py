"""Objects that every cluster shares. Admission reads these kinds through caches, so they never change."""

from tests.differential.generator.scene import Draft, manifest

NAMESPACES = {"shop": {"team": "a", "env": "prod"}, "blog": {"team": "a"}, "lab": {"team": "b"}}
PRIORITIES = {"low": -5, "high": 100}
SANDBOX = "sandbox"


def fixtures() -> list[Draft]:
    namespaces = [Draft(manifest("Namespace", name)) for name in NAMESPACES]
    for namespace in namespaces:
        namespace.labels.update(NAMESPACES[namespace.name])
    overhead = {"podFixed": {"cpu": "500m", "memory": "512Mi"}}
    return [
        *namespaces,
        *(Draft(manifest("PriorityClass", name, value=value)) for name, value in PRIORITIES.items()),
        Draft(manifest("RuntimeClass", SANDBOX, handler=SANDBOX, overhead=overhead)),
    ]
