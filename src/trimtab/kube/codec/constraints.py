"""Where a pod may go, from the wire to the model. Manifests get the defaults that the API server would give."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from trimtab.kube.codec import wire
from trimtab.kube.codec.selectors import label_selector, node_terms
from trimtab.kube.codec.storage import inline_disk
from trimtab.model.pod import Constraints
from trimtab.model.selector import Operator, Requirement, Selector, equal_to, selects
from trimtab.model.taint import STEERING_TAINT
from trimtab.model.topology import EVERY_ADDRESS, HostPort, PodSelector, Scope, Spread, Term


def decode_constraints(meta: wire.Metadata, spec: wire.PodSpec) -> Constraints:
    affinity = spec.affinity or wire.Affinity()
    drawn = (
        [_as_incoming(_term(each, meta)) for each in affinity.pod_affinity.required] if affinity.pod_affinity else []
    )
    all_of = PodSelector(
        _tidy(test for term in drawn for test in term.pods.labels),
        tuple(dict.fromkeys(scope for term in drawn for scope in term.pods.scopes)),
        incoming=any(term.pods.incoming for term in drawn),
    )
    repelling = affinity.pod_anti_affinity.required if affinity.pod_anti_affinity else []
    return Constraints(
        selector=equal_to(spec.node_selector),
        affinity=node_terms(affinity.node_affinity.required if affinity.node_affinity else None),
        tolerations=tuple(sorted({each for each in spec.tolerations if each.key != STEERING_TAINT})),
        ports=tuple(dict.fromkeys(_ports(spec))),
        disks=tuple(inline_disk(each.aws_elastic_block_store) for each in spec.volumes if each.aws_elastic_block_store),
        attracted=tuple(dict.fromkeys(Term(all_of, term.key) for term in drawn)),
        repels=tuple(dict.fromkeys(_as_incoming(_term(each, meta)) for each in repelling)),
        wards=tuple(dict.fromkeys(_term(each, meta) for each in repelling)),
        spread=tuple(
            _spread(each, meta)
            for each in spec.topology_spread_constraints
            if each.when_unsatisfiable == "DoNotSchedule"
        ),
        preempts=spec.preemption_policy != "Never",
        unknown="a disk named in the pod itself" if any(v.is_unsupported_disk for v in spec.volumes) else "",
    )


def read_by_constraints(meta: wire.Metadata, spec: wire.PodSpec) -> wire.Metadata:
    """Only as much of the metadata as `decode_constraints` goes by. Replicas agree in that, whatever else they bear."""
    terms, spreads = spec.pod_terms, spec.topology_spread_constraints
    if not (terms or spreads):
        return wire.Metadata()
    keys = {key for term in terms for key in (*term.match_label_keys, *term.mismatch_label_keys)}
    for each in spreads:
        keys.update(each.match_label_keys)
        if selector := each.label_selector:
            keys.update(selector.match_labels, [test.key for test in selector.match_expressions])
    labels = {key: value for key, value in meta.labels.items() if key in keys}
    return wire.Metadata(namespace=meta.namespace, uid=meta.uid and "some", labels=labels)


def _ports(spec: wire.PodSpec) -> Iterator[HostPort]:
    sidecars = [each for each in spec.init_containers if each.restart_policy == "Always"]
    for container in (*sidecars, *spec.containers):
        for port in container.ports:
            if (number := port.host_port or (port.container_port if spec.host_network else 0)) > 0:
                yield HostPort(port.protocol or "TCP", number, port.host_ip or EVERY_ADDRESS)


def _tidy(tests: Iterable[Requirement]) -> Selector:
    return tuple(sorted(set(tests), key=lambda test: (test.key, test.operator, test.values)))


def _like(pod: wire.Metadata, keys: list[str], operator: Operator, selector: Selector) -> list[Requirement]:
    """The tests that `matchLabelKeys` stand for. The API server writes them in, with the labels of that time."""
    written = {test.key for test in selector if test.operator == operator} if pod.uid else set()
    return [Requirement(key, operator, (pod.labels[key],)) for key in keys if key in pod.labels and key not in written]


def _term(term: wire.PodAffinityTerm, pod: wire.Metadata) -> Term:
    selector = label_selector(term.label_selector)
    alike = _like(pod, term.match_label_keys, "In", selector)
    unlike = _like(pod, term.mismatch_label_keys, "NotIn", selector)
    if term.namespace_selector is None:
        scope = Scope(tuple(sorted(term.namespaces)) or (pod.namespace or "default",))
    else:
        scope = Scope(tuple(sorted(term.namespaces)), label_selector(term.namespace_selector))
    return Term(PodSelector(_tidy([*selector, *alike, *unlike]), (scope,)), term.topology_key)


def _as_incoming(term: Term) -> Term:
    """Only a namespace selector can tell the two directions apart."""
    return Term(replace(term.pods, incoming=True), term.key) if term.pods.reads_namespaces else term


def _spread(spread: wire.SpreadConstraint, pod: wire.Metadata) -> Spread:
    # The scheduler applies these keys itself, whatever the API server wrote.
    alike = equal_to({key: pod.labels[key] for key in spread.match_label_keys if key in pod.labels})
    selector = _tidy([*label_selector(spread.label_selector), *alike])
    # Under an empty selector the scheduler counts no pod, except those nominated to the node in question.
    pods = PodSelector(selector, (Scope((pod.namespace or "default",)),), "live" if selector else "nominated")
    return Spread(
        term=Term(pods, spread.topology_key),
        max_skew=spread.max_skew,
        selects_self=selects(selector, pod.labels),
        min_domains=spread.min_domains,
        honours_affinity=spread.node_affinity_policy == "Honor",
        honours_taints=spread.node_taints_policy == "Honor",
    )
