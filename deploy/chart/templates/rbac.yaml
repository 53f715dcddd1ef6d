{{- if .Values.rbac.create }}
{{- $account := .Values.rbac.serviceAccount }}
{{- $status := include "trimtab.flag" (list . "status-config-map-name" "cluster-autoscaler-status") }}
{{- $lease := include "trimtab.flag" (list . "leader-elect-resource-name" "cluster-autoscaler") }}
{{- $resolves := include "trimtab.on" (list . "capacity-buffer-controller-enabled") }}
{{- $buffers := or $resolves (include "trimtab.on" (list . "capacity-buffer-pod-injection-enabled")) }}
{{- $requests := include "trimtab.on" (list . "enable-provisioning-requests") }}
{{- $served := dict "provisioningrequests" $requests "capacitybuffers" $buffers "capacityquotas" (include "trimtab.on" (list . "capacity-quotas-enabled")) }}
{{- $annotations := tpl (toYaml .Values.rbac.annotations) . | fromYaml }}
{{- $metadata := dict "ClusterRole" (dict "root" . "annotations" $annotations "clusterWide" true) }}
{{- $workload := include "trimtab.mode" . | hasPrefix "incluster" }}
{{- if $workload }}
{{- $_ := set $metadata "Role" (dict "root" . "annotations" $annotations "namespace" (include "trimtab.flag" (list . "namespace" ""))) }}
{{- end }}
{{- if $account.create }}
apiVersion: v1
kind: ServiceAccount
{{ include "trimtab.metadata" (dict "root" . "name" $account.name "annotations" (tpl (toYaml $account.annotations) . | fromYaml)) }}
automountServiceAccountToken: {{ $account.automountServiceAccountToken }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "trimtab.metadata" $metadata.ClusterRole }}
rules:
  {{- if $workload }}
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces, persistentvolumeclaims, persistentvolumes, replicationcontrollers]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, storageclasses, volumeattachments]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceclaims, resourceslices]
    verbs: [list, watch]
  - apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [list, watch]
  {{- if or $buffers $requests }}
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [list, watch]
  {{- end }}
  {{- if $resolves }}
  - apiGroups: [""]
    resources: [resourcequotas]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list, watch]
  {{- end }}
  {{- range $plural, $on := $served }}
  {{- if $on }}
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [{{ $plural }}]
    verbs: [get, list, watch]
  {{- if not $.Values.dryRun }}
  - apiGroups: [autoscaling.x-k8s.io]
    resources: [{{ $plural }}/status]
    verbs: [update]
  {{- end }}
  {{- end }}
  {{- end }}
  {{- if not .Values.dryRun }}
  - apiGroups: [""]
    resources: [nodes]
    verbs: [update]
  - apiGroups: [""]
    resources: [events, pods/eviction]
    verbs: [create]
  {{- if eq "steered" (include "trimtab.flag" (list . "placement" "robust")) }}
  - apiGroups: [""]
    resources: [pods]
    verbs: [update]
  {{- end }}
  {{- end }}
  {{- end }}
  {{- if and (eq .Values.cloudProvider "clusterapi") (include "trimtab.mode" . | hasSuffix "incluster") }}
  {{- $group := get (.Values.extraEnv | default dict) "CAPI_GROUP" | default "cluster.x-k8s.io" | quote }}
  - apiGroups: [{{ $group }}]
    resources: [machinedeployments, machinepools, machines, machinesets]
    verbs: [get, list]
  # Each infrastructure provider has template kinds of its own.
  - apiGroups: [infrastructure.cluster.x-k8s.io]
    resources: ["*"]
    verbs: [list]
  {{- if not .Values.dryRun }}
  - apiGroups: [{{ $group }}]
    resources: [machinedeployments/scale, machinepools/scale, machinesets/scale]
    verbs: [get, update]
  - apiGroups: [{{ $group }}]
    resources: [machines]
    verbs: [update, delete]
  {{- end }}
  {{- end }}
  {{- with .Values.rbac.additionalRules }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- if $workload }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "trimtab.metadata" $metadata.Role }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ quote $status }}, cluster-autoscaler-priority-expander]
    verbs: [get, list, watch]
  {{- if not .Values.dryRun }}
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [{{ quote $status }}]
    verbs: [update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ quote $lease }}]
    verbs: [get, update]
  # Kubernetes cannot limit create to a name.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  {{- end }}
{{- end }}
{{- range $kind, $scope := $metadata }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "trimtab.metadata" $scope }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ include "trimtab.fullname" $ | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ include "trimtab.account" $ | quote }}
    namespace: {{ quote $.Release.Namespace }}
{{- end }}
{{- end }}
