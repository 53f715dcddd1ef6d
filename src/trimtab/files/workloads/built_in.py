"""The workloads that Kubernetes ships."""

from msgspec.structs import replace

from trimtab.files.documents import Document
from trimtab.files.workloads.workload import Ceiling, Count, Manifest, PodSet, Workload, labelled
from trimtab.kube.codec import wire
from trimtab.kube.codec.storage import decode_claim
from trimtab.model.pod import Owner
from trimtab.model.storage import VolumeClaim

POD_INDEX = "apps.kubernetes.io/pod-index"

NEW = "(new)"
"""Where a controller would put a hash or a time."""
_REVISION_LABELS = {"Deployment": "pod-template-hash", "StatefulSet": "controller-revision-hash"}


class _ReplicatedSpec(wire.Wire):
    template: wire.Pod
    replicas: Count | None = None
    volume_claim_templates: list[wire.Claim] = []


class _Replicated(Manifest, kw_only=True):
    spec: _ReplicatedSpec


class JobSpec(wire.Wire):
    template: wire.Pod
    parallelism: Count = 1
    completions: Ceiling | None = None
    suspend: bool = False
    completion_mode: str = ""

    def pod_set(self, name: str) -> PodSet:
        template = labelled(self.template, dict.fromkeys(("job-name", "batch.kubernetes.io/job-name"), name))
        count = self.parallelism if self.completions is None else min(self.parallelism, self.completions)
        index = "batch.kubernetes.io/job-completion-index" if self.completion_mode == "Indexed" else ""
        return PodSet(name, template, count, index_label=index)


class Job(Manifest, kw_only=True):
    spec: JobSpec


class _CronSpec(wire.Wire):
    job_template: Job
    suspend: bool = False


class _CronJob(Manifest, kw_only=True):
    spec: _CronSpec


def claim_templates(claims: list[wire.Claim]) -> list[VolumeClaim]:
    return [replace(decode_claim(each), key=each.metadata.name) for each in claims]


def read_replicated(document: Document) -> Workload:
    manifest, kind = document.parse(_Replicated), document.kind
    spec, revision = manifest.spec, _REVISION_LABELS.get(kind)
    pod_set = PodSet(
        manifest.name,
        labelled(spec.template, {revision: NEW} if revision else {}),
        1 if spec.replicas is None else spec.replicas,
        index_label=POD_INDEX if kind == "StatefulSet" else "",
        claims=claim_templates(spec.volume_claim_templates),
    )
    owner = Owner("ReplicaSet", f"{manifest.name}-{NEW}") if kind == "Deployment" else Owner(kind, manifest.name)
    return Workload([pod_set], owner, autoscaled=spec.replicas is None)


def read_job(document: Document) -> Workload:
    job = document.parse(Job)
    return Workload(
        [job.spec.pod_set(job.name)], Owner("Job", job.name), runs_to_completion=True, suspended=job.spec.suspend
    )


def read_cron_job(document: Document) -> Workload:
    cron = document.parse(_CronJob)
    job = cron.spec.job_template.spec
    # One that came from a server has Jobs of its own when it is running.
    pod_sets = [] if cron.metadata.uid else [job.pod_set(cron.name)]
    note = "CronJobs count as running, once each." if pod_sets and not cron.spec.suspend else ""
    return Workload(
        pod_sets,
        Owner("Job", f"{cron.name}-{NEW}"),
        runs_to_completion=True,
        suspended=cron.spec.suspend or job.suspend,
        note=note,
    )
