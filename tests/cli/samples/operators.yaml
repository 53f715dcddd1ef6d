apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: set}
spec:
  replicatedJobs:
    - name: driver
      template:
        spec:
          template: &pod
            spec:
              containers: [{name: main, resources: {requests: {cpu: 1}}}]
    - name: workers
      replicas: 2
      template:
        spec: {parallelism: 3, completions: 2, template: *pod}
---
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata: {name: lws}
spec:
  replicas: 2
  leaderWorkerTemplate:
    size: 3
    workerTemplate: &pod
      spec:
        containers: [{name: main, resources: {requests: {cpu: 1}}}]
---
apiVersion: ray.io/v1
kind: RayCluster
metadata: {name: ray}
spec:
  enableInTreeAutoscaling: true
  headGroupSpec:
    template: &pod
      spec:
        containers: [{name: main, resources: {requests: {cpu: 1}}}]
  workerGroupSpecs:
    - {groupName: raised, minReplicas: 1, numOfHosts: 2, template: *pod}
    - {groupName: lowered, replicas: 9, maxReplicas: 1, template: *pod}
    - {groupName: resting, replicas: 9, suspend: true, template: *pod}
---
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: batch}
spec:
  rayClusterSpec:
    headGroupSpec:
      template:
        spec:
          containers: [{name: main, resources: {requests: {cpu: 1}}}]
---
apiVersion: kubeflow.org/v1
kind: TFJob
metadata: {name: tf}
spec:
  runPolicy: {schedulingPolicy: {minAvailable: 3}}
  tfReplicaSpecs:
    PS:
      template: &pod
        spec:
          containers: [{name: main, resources: {requests: {cpu: 1}}}]
    Worker: {replicas: 2, template: *pod}
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: train}
spec:
  runtimeRef: {name: torch-distributed}
  trainer: {numNodes: 2, resourcesPerNode: {limits: {cpu: 1}}}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: volcano}
spec:
  tasks:
    - name: all
      replicas: 4
      template:
        spec:
          containers: [{name: main, resources: {requests: {cpu: 1}}}]
