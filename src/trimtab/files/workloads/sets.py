"""JobSet and LeaderWorkerSet: copies of a group of pods, where each copy may want a zone or a node group to itself."""

from collections.abc import Iterator

from msgspec.structs import replace

from trimtab.files.documents import Document
from trimtab.files.mistakes import Mistake
from trimtab.files.workloads.built_in import Job, claim_templates
from trimtab.files.workloads.workload import MOST_COPIES, Copies, Count, Manifest, PodSet, Workload, labelled
from trimtab.kube.codec import wire
from trimtab.model.pod import Owner

_JOBS, _LEADERS = "jobset.sigs.k8s.io/", "leaderworkerset.sigs.k8s.io/"
_EXCLUSIVE_JOBS = f"alpha.{_JOBS}exclusive-topology"


class _ReplicatedJob(wire.Wire):
    name: str
    template: Job
    replicas: Copies = 1
    depends_on: list[object] = []


class _JobSetSpec(wire.Wire):
    replicated_jobs: list[_ReplicatedJob]
    suspend: bool = False


class _JobSet(Manifest, kw_only=True):
    spec: _JobSetSpec


class _Group(wire.Wire):
    worker_template: wire.Pod
    leader_template: wire.Pod | None = None
    size: Count = 1
    """The leader included."""
    volume_claim_templates: list[wire.Claim] = []


class _LeaderWorkerSpec(wire.Wire):
    leader_worker_template: _Group
    replicas: Copies = 1


class _LeaderWorkerSet(Manifest, kw_only=True):
    spec: _LeaderWorkerSpec


def read_job_set(document: Document) -> Workload:
    manifest = document.parse(_JobSet)
    if sum(job.replicas for job in manifest.spec.replicated_jobs) > MOST_COPIES:
        raise Mistake(("spec", "replicatedJobs"), f"it makes more than the limit of {MOST_COPIES:,} jobs; split it")
    pod_sets = [pod_set for job in manifest.spec.replicated_jobs for pod_set in _jobs(manifest, job)]
    owner = Owner("Job", manifest.name)
    staged = any(job.depends_on for job in manifest.spec.replicated_jobs)
    note = f"The jobs of {document.title} all run at once, whatever their dependsOn." if staged else ""
    return Workload(
        pod_sets, owner, f"{_JOBS}jobset-name", runs_to_completion=True, suspended=manifest.spec.suspend, note=note
    )


def _jobs(job_set: _JobSet, job: _ReplicatedJob) -> Iterator[PodSet]:
    topology = (job_set.metadata.annotations | job.template.metadata.annotations).get(_EXCLUSIVE_JOBS, "")
    spec = replace(job.template.spec, completion_mode=job.template.spec.completion_mode or "Indexed")
    for index in range(job.replicas):
        pod_set = spec.pod_set(f"{job_set.name}-{job.name}-{index}")
        yield replace(
            pod_set,
            template=_exclusive(
                pod_set.template, topology, f"{_JOBS}job-key", f"{job_set.metadata.namespace}/{pod_set.stem}"
            ),
            labels={f"{_JOBS}replicatedjob-name": job.name, f"{_JOBS}job-index": str(index)},
        )


def read_leader_worker_set(document: Document) -> Workload:
    manifest = document.parse(_LeaderWorkerSet)
    name, group = manifest.name, manifest.spec.leader_worker_template
    topology = manifest.metadata.annotations.get(f"{_LEADERS}exclusive-topology", "")
    claims = claim_templates(group.volume_claim_templates)
    number = f"{_LEADERS}worker-index"
    pod_sets = []
    for index in range(manifest.spec.replicas):
        labels = {f"{_LEADERS}group-index": str(index)}
        leader, worker = (
            _exclusive(each, topology, f"{_LEADERS}group-key", f"{name}-{index}")
            for each in (group.leader_template or group.worker_template, group.worker_template)
        )
        pod_sets.append(PodSet(name, leader, 1, labels | {number: "0"}, first=index, claims=claims))
        pod_sets.append(
            PodSet(f"{name}-{index}", worker, max(group.size - 1, 0), labels, number, first=1, claims=claims)
        )
    return Workload(pod_sets, Owner("StatefulSet", name), f"{_LEADERS}name")


def _exclusive(template: wire.Pod, topology: str, label: str, copy: str) -> wire.Pod:
    """The operators give these terms to a copy's first pod, and send the rest after it."""
    template = labelled(template, {label: copy})
    if not topology:
        return template

    def also(terms: wire.PodAffinity | None, *tests: wire.Expression) -> wire.PodAffinity:
        term = wire.PodAffinityTerm(topology, wire.LabelSelector(match_expressions=list(tests)))
        return wire.PodAffinity([*(terms.required if terms else ()), term])

    own = template.spec.affinity or wire.Affinity()
    affinity = wire.Affinity(
        own.node_affinity,
        also(own.pod_affinity, wire.Expression(label, "In", [copy])),
        also(own.pod_anti_affinity, wire.Expression(label, "Exists"), wire.Expression(label, "NotIn", [copy])),
    )
    return replace(template, spec=replace(template.spec, affinity=affinity))
