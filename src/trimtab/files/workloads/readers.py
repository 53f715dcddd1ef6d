"""The kinds of workload that trimtab reads, as kubectl spells them."""

from collections.abc import Callable

from trimtab.files.documents import Document
from trimtab.files.workloads import built_in, ray, sets, training
from trimtab.files.workloads.workload import Workload

READERS: dict[str, Callable[[Document], Workload]] = {
    **dict.fromkeys(("Deployment.apps", "ReplicaSet.apps", "StatefulSet.apps"), built_in.read_replicated),
    "ReplicationController": built_in.read_replicated,
    "Job.batch": built_in.read_job,
    "CronJob.batch": built_in.read_cron_job,
    "JobSet.jobset.x-k8s.io": sets.read_job_set,
    "LeaderWorkerSet.leaderworkerset.x-k8s.io": sets.read_leader_worker_set,
    "RayCluster.ray.io": ray.read_ray_cluster,
    **dict.fromkeys(("RayJob.ray.io", "RayService.ray.io"), ray.read_ray_holder),
    **{f"{kind}.kubeflow.org": training.read_kubeflow_job for kind in training.KUBEFLOW_FIELDS},
    "TrainJob.trainer.kubeflow.org": training.read_train_job,
    "Job.batch.volcano.sh": training.read_volcano_job,
}
