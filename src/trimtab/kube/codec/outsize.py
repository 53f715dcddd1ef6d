"""How large a pod's scheduling rules may be. Each limit is far above real use.

The API server takes a pod of 1.5 MB, and one with that many rules would hold up every other pod's plan for minutes.
"""

from trimtab.kube.codec import wire
from trimtab.model.quantity import parse_thousandths

MOST_RESOURCES = 64


def resource_names(spec: wire.PodSpec) -> set[str]:
    """Those of which it asks for some."""
    stated = [each.resources for each in (*spec.containers, *spec.init_containers)] + [spec.resources]
    asked = [each.limits | each.requests for each in stated if each] + [spec.overhead]
    return {name for each in asked for name, text in each.items() if parse_thousandths(name, text)}


def excess(spec: wire.PodSpec) -> str:
    """What the pod has too much of, if anything."""
    affinity = spec.affinity or wire.Affinity()
    terms, spreads = spec.pod_terms, spec.topology_spread_constraints
    selectors = [each.label_selector for each in terms] + [each.label_selector for each in spreads]
    selectors += [term.namespace_selector for term in terms]
    required = affinity.node_affinity.required if affinity.node_affinity else None
    node_terms = (required.node_selector_terms if required else None) or []

    expressions = [each for term in node_terms for each in (*term.match_expressions, *term.match_fields)]
    expressions += [each for selector in selectors if selector for each in selector.match_expressions]
    labels = len(spec.node_selector) + sum(len(selector.match_labels) for selector in selectors if selector)
    keys = sum(len(each.match_label_keys) for each in spreads)
    keys += sum(len(term.match_label_keys) + len(term.mismatch_label_keys) for term in terms)
    # A term is indexed under each of its values in each of its namespaces.
    entries = sum(len(term.namespaces) * max(_values(term.label_selector), 1) for term in terms)
    ports = [port for each in (*spec.containers, *spec.init_containers) for port in each.ports]
    counts = {
        "kinds of resource": (len(resource_names(spec)), MOST_RESOURCES),
        "terms of pod affinity and spread": (len(terms) + len(spreads), 32),
        "label tests": (len(expressions) + labels + keys + len(node_terms), 1000),
        "label values": (sum(len(each.values) for each in expressions) + entries, 20_000),
        "host ports": (sum(bool(port.host_port or spec.host_network) for port in ports), 4000),
        "disks": (len(spec.volumes), 4000),
        "resource claims": (len(spec.resource_claims), 64),
    }
    return next((f"a pod with over {most:,} {what}" for what, (count, most) in counts.items() if count > most), "")


def _values(selector: wire.LabelSelector | None) -> int:
    return sum(len(each.values) for each in selector.match_expressions) if selector else 0
