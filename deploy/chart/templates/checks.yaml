{{- if not .Values.image.repository }}
{{- fail "image.repository is not set, and no image is published; build the Dockerfile, push it, and name it there" }}
{{- end }}
{{- $rule := include "trimtab.flag" (list . "node-group-auto-discovery" "") }}
{{- if and (eq .Values.cloudProvider "aws") (not (or $rule (include "trimtab.flag" (list . "nodes" "")))) }}
{{- fail "no node group would be managed; set autoDiscovery.clusterName or autoscalingGroups" }}
{{- end }}
{{- if and (eq .Values.cloudProvider "clusterapi") (not $rule) }}
{{- fail "the groups of every cluster would be managed; set autoDiscovery.clusterName, .namespace or .labels" }}
{{- end }}
{{- if and (eq .Values.cloudProvider "externalgrpc") (not (include "trimtab.flag" (list . "cloud-config" ""))) }}
{{- fail "no provider server is named; set externalGrpc.address, or mount a cloud config and set cloudConfigPath" }}
{{- end }}
{{- $expanders := include "trimtab.flag" (list . "expander" "") | splitList "," }}
{{- if and .Values.grpcExpander.url (not (and .Values.grpcExpander.certSecret (has "grpc" $expanders))) }}
{{- fail "grpcExpander.url is not enough; set grpcExpander.certSecret, and put grpc in extraArgs.expander" }}
{{- end }}
{{- if and .Values.expanderPriorities (include "trimtab.mode" . | hasPrefix "kubeconfig") }}
{{- fail "priorities are read from the workload cluster; create their ConfigMap there, and drop expanderPriorities" }}
{{- end }}
{{- $unelected := include "trimtab.flag" (list . "leader-elect" "true") | lower | regexMatch "^(false|f|0)$" }}
{{- if and $unelected (gt (int .Values.replicaCount) 1) }}
{{- fail "without leader election every replica would buy nodes; set replicaCount to 1, or drop leader-elect=false" }}
{{- end }}
{{- if and (ne (empty .Values.awsAccessKeyID) (empty .Values.awsSecretAccessKey)) (not .Values.secretKeyRefNameOverride) }}
{{- fail "only one of awsAccessKeyID and awsSecretAccessKey is set; set both, or neither" }}
{{- end }}
{{- if and .Values.serviceMonitor.enabled (not .Values.service.create) }}
{{- fail "a ServiceMonitor scrapes through the Service; set service.create, or drop serviceMonitor.enabled" }}
{{- end }}
