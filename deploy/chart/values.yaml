# Values are named as in Cluster Autoscaler's chart. docs/install.md lists the differences.

image:
  # Required. No image is published: build the Dockerfile and push it to a registry of yours.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# Which groups to manage. On AWS, set autoDiscovery.clusterName, autoscalingGroups, or both.
autoDiscovery:
  clusterName: ""
  # For Cluster API, a group must match each of clusterName, namespace and labels that is set. Each label is {KEY: VALUE}.
  namespace: ""
  labels: []
  # On AWS, a group must have them all. Each is KEY or KEY=VALUE, and a template.
  tags:
    - k8s.io/cluster-autoscaler/enabled
    - k8s.io/cluster-autoscaler/{{ .Values.autoDiscovery.clusterName }}
# Auto Scaling groups to manage by name. Each is {name, minSize, maxSize}.
autoscalingGroups: []

# aws, clusterapi, externalgrpc, or a plugin that your image holds.
cloudProvider: aws
cloudConfigPath: ""
# May stay empty where something else sets AWS_REGION, as EKS does for a service account with a role.
awsRegion: ""
# Prefer a role. These two go into a Secret, as AwsAccessKeyId and AwsSecretAccessKey.
awsAccessKeyID: ""
awsSecretAccessKey: ""
# A Secret of your own with those keys, in place of that one.
secretKeyRefNameOverride: ""

# How to reach the workload cluster, a hyphen, and how to reach the management cluster: each is incluster or kubeconfig.
# single-kubeconfig uses one kubeconfig for both. Roles are made only for a cluster that is incluster.
clusterAPIMode: incluster-incluster
# A Secret of kubeconfigs, mounted at the folder of the next path. Cluster API's own CLUSTER-kubeconfig will do.
clusterAPIKubeconfigSecret: ""
clusterAPIWorkloadKubeconfigPath: /etc/kubernetes/value
clusterAPICloudConfigPath: /etc/kubernetes/mgmt-kubeconfig
# In kubeconfig-incluster, the workload cluster's namespace for the Lease and the ConfigMaps. Default: kube-system.
clusterAPIConfigMapsNamespace: ""

externalGrpc:
  # HOST:PORT. If it is set, the chart writes the cloud config.
  address: ""
  # A Secret with ca.crt, tls.crt and tls.key, for mutual TLS. Without one, calls are in plain text.
  tlsSecret: ""
  timeout: 5s
# Put grpc in extraArgs.expander too.
grpcExpander:
  # HOST:PORT
  url: ""
  # A Secret whose ca.crt vouches for that server.
  certSecret: ""

# Plan and report beside another autoscaler. The roles then allow no write, and the priority ConfigMap is left to it.
dryRun: false

# A PersistentVolumeClaim of yours, for one replica. If it is set, trimtab records a trace for `trimtab simulate` on it,
# as /var/lib/trimtab/recording.jsonl.
recordingClaim: ""

# Flags, as NAME: VALUE. To repeat a flag, add a suffix that begins with _, as in startup-taint_1 and startup-taint_2.
extraArgs: {}
# More arguments, word for word.
customArgs: []
# For the priority expander: {PRIORITY: [PATTERN]}, or the same as a string of YAML.
expanderPriorities: {}
priorityConfigMapAnnotations: {}

# NAME: VALUE
extraEnv: {}
# NAME: {name, key}
extraEnvConfigMaps: {}
extraEnvSecrets: {}
envFromConfigMap: ""
envFromSecret: ""

extraVolumes: []
extraVolumeMounts: []
# VOLUME: {name, mountPath, items}
extraVolumeSecrets: {}

rbac:
  create: true
  annotations: {}
  # Added to the ClusterRole.
  additionalRules: []
  serviceAccount:
    create: true
    name: ""
    annotations: {}
    automountServiceAccountToken: true

nameOverride: ""
fullnameOverride: ""
additionalLabels: {}
podLabels: {}
podAnnotations: {}
deployment:
  annotations: {}
  # Replaces the labels by which every object selects the pods.
  selector: {}

# One acts; the others stand by.
replicaCount: 1
revisionHistoryLimit: 10
updateStrategy: {}
podDisruptionBudget:
  annotations: {}
  # minAvailable, if set, takes its place.
  maxUnavailable: 1

# The memory is sized for 5,000 nodes. There is no limit, since a controller that is killed in a burst scales nothing.
resources:
  requests:
    cpu: 100m
    memory: 600Mi
priorityClassName: system-cluster-critical
affinity: {}
nodeSelector: {}
tolerations: []
topologySpreadConstraints: []
initContainers: []
hostNetwork: false
dnsPolicy: ClusterFirst
dnsConfig: {}
securityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
containerSecurityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

service:
  create: true
  annotations: {}
  labels: {}
  type: ClusterIP
  portName: http
  servicePort: 8085
  clusterIP: ""
  externalIPs: []
  loadBalancerIP: ""
  loadBalancerSourceRanges: []

# These two need the Prometheus Operator.
serviceMonitor:
  enabled: false
  namespace: monitoring
  annotations: {}
  # The labels by which Prometheus finds it.
  selector:
    release: prometheus-operator
  interval: 10s
  path: /metrics
  relabelings: []
  metricRelabelings: []
# Holds files/alerts.yaml, and then your rules, which are a template.
prometheusRule:
  enabled: false
  namespace: monitoring
  additionalLabels: {}
  interval: null
  rules: []

# A ConfigMap of files/dashboard.json, labelled for Grafana's sidecar.
grafanaDashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

# More manifests, each a template.
extraObjects: []
