{{- if not .Values.image.repository }}
{{- fail "image.repository is not set, and no image is published; build the Dockerfile, push it, and name it there" }}
{{- end }}
{{- if not (or (include "trimtab.flag" (list . "node-group-auto-discovery" "")) (include "trimtab.flag" (list . "nodes" ""))) }}
{{- fail "no node group would be managed; set autoDiscovery.clusterName or autoscalingGroups" }}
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
