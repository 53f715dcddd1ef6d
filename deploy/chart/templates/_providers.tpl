{{/* Where the workload cluster is, a hyphen, and where the management cluster is. */}}
{{- define "trimtab.mode" -}}
{{ eq .Values.cloudProvider "clusterapi" | ternary .Values.clusterAPIMode "incluster-incluster" | replace "single" "kubeconfig" }}
{{- end }}

{{- define "trimtab.clusterapi" }}
{{- $rule := list }}
{{- with .Values.autoDiscovery.clusterName }}{{ $rule = append $rule (print "clusterName=" (tpl . $)) }}{{ end }}
{{- with .Values.autoDiscovery.namespace }}{{ $rule = append $rule (print "namespace=" .) }}{{ end }}
{{- range .Values.autoDiscovery.labels }}
{{- range $key, $value := . }}{{ $rule = append $rule (print $key "=" (include "trimtab.text" $value)) }}{{ end }}
{{- end }}
{{- with $rule }}
- {{ join "," . | print "--node-group-auto-discovery=clusterapi:" | quote }}
{{- end }}
{{- if include "trimtab.mode" . | hasPrefix "kubeconfig" }}
- {{ print "--kubeconfig=" .Values.clusterAPIWorkloadKubeconfigPath | quote }}
{{- end }}
{{- if eq .Values.clusterAPIMode "kubeconfig-incluster" }}
- --clusterapi-cloud-config-authoritative
{{- else if has .Values.clusterAPIMode (list "incluster-kubeconfig" "kubeconfig-kubeconfig") }}
- {{ print "--cloud-config=" .Values.clusterAPICloudConfigPath | quote }}
{{- end }}
{{- end }}

{{/* The cloud config of externalgrpc. Empty unless the chart is to write it. */}}
{{- define "trimtab.grpcConfig" -}}
{{- if and (eq .Values.cloudProvider "externalgrpc") .Values.externalGrpc.address -}}
address: {{ quote .Values.externalGrpc.address }}
grpc_timeout: {{ quote .Values.externalGrpc.timeout }}
{{- if .Values.externalGrpc.tlsSecret }}
cacert: /etc/trimtab/provider-tls/ca.crt
cert: /etc/trimtab/provider-tls/tls.crt
key: /etc/trimtab/provider-tls/tls.key
{{- end }}
{{- end }}
{{- end }}

{{/* What the provider and the expander need mounted: a volume's source and mountPath, by its name. */}}
{{- define "trimtab.providerVolumes" -}}
{{- if include "trimtab.grpcConfig" . }}
cloud-config: {mountPath: /etc/trimtab/cloud-config, configMap: {name: {{ include "trimtab.fullname" . | printf "%s-cloud-config" | quote }}}}
{{- with .Values.externalGrpc.tlsSecret }}
provider-tls: {mountPath: /etc/trimtab/provider-tls, secret: {secretName: {{ quote . }}}}
{{- end }}
{{- end }}
{{- with .Values.grpcExpander.certSecret }}
# Only the authority, since the Secret may be the server's own.
expander-tls: {mountPath: /etc/trimtab/expander-tls, secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}}
{{- end }}
{{- with .Values.clusterAPIKubeconfigSecret }}
cluster-api-kubeconfig: {mountPath: {{ dir $.Values.clusterAPIWorkloadKubeconfigPath | quote }}, secret: {secretName: {{ quote . }}}}
{{- end }}
{{- if and (ne (include "trimtab.mode" .) "incluster-incluster") (not (toJson .Values.extraVolumeMounts | contains `"mountPath":"/tmp"`)) }}
# Python loads a kubeconfig's client certificate only from a file.
tmp: {mountPath: /tmp, emptyDir: {medium: Memory, sizeLimit: 1Mi}}
{{- end }}
{{- end }}
