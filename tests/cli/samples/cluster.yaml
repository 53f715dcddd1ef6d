apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: one
      creationTimestamp: "2024-01-01T00:00:00Z"
      labels: {node.kubernetes.io/instance-type: g5.xlarge, topology.kubernetes.io/zone: us-east-1a}
    spec: {providerID: "aws:///us-east-1a/i-1"}
    status:
      allocatable: {cpu: 4, memory: 14Gi, pods: 58, nvidia.com/gpu: 1}
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: v1
    kind: Pod
    metadata:
      name: web-5d9c-x7k2p
      labels: {app: web}
      ownerReferences: [{kind: ReplicaSet, name: web-5d9c, controller: true}]
    spec:
      nodeName: one
      containers: [{name: main, resources: {requests: {cpu: 500m}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: main, resources: {requests: {cpu: 500m}}}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec: {scaleTargetRef: {kind: Deployment, name: web}, minReplicas: 3, maxReplicas: 9}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {minAvailable: 50%, selector: {matchLabels: {app: web}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  volumeClaimTemplates: [{metadata: {name: data}, spec: {resources: {requests: {storage: 1Gi}}}}]
  template:
    metadata: {labels: {app: db}}
    spec:
      hostNetwork: true
      priorityClassName: high
      tolerations: [{key: nvidia.com/gpu, operator: Exists}]
      topologySpreadConstraints: [{topologyKey: kubernetes.io/hostname, maxSkew: 1, labelSelector: {}}]
      containers: [{name: main, ports: [{containerPort: 5432}], resources: {limits: {memory: 1Gi}}}]
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: high}
value: 1000
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  template:
    spec:
      containers: [{name: main, resources: {requests: {cpu: 100m}}}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec:
  jobTemplate:
    spec:
      template:
        spec:
          containers: [{name: main, resources: {limits: {nvidia.com/gpu: 1}}}]
