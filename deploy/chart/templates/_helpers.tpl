{{- define "trimtab.name" -}}
{{ .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "trimtab.fullname" -}}
{{- $parts := list .Release.Name (include "trimtab.name" .) | uniq -}}
{{ .Values.fullnameOverride | default (join "-" $parts) | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "trimtab.selector" -}}
{{- $usual := dict "app.kubernetes.io/instance" .Release.Name "app.kubernetes.io/name" (include "trimtab.name" .) -}}
{{ .Values.deployment.selector | default $usual | toYaml }}
{{- end }}

{{- define "trimtab.account" -}}
{{- $account := .Values.rbac.serviceAccount -}}
{{ $account.name | default (ternary (include "trimtab.fullname" .) "default" (and .Values.rbac.create $account.create)) }}
{{- end }}

{{/* Takes the root context as "root", and optionally name, namespace, labels and annotations. */}}
{{- define "trimtab.metadata" -}}
metadata:
  name: {{ .name | default (include "trimtab.fullname" .root) | quote }}
  {{- if not .clusterWide }}
  namespace: {{ .namespace | default .root.Release.Namespace | quote }}
  {{- end }}
  labels:
    {{- merge (include "trimtab.selector" .root | fromYaml) (.labels | default dict) (.root.Values.additionalLabels | default dict) | toYaml | nindent 4 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* Takes a map, and writes the entries that are not empty. */}}
{{- define "trimtab.fields" -}}
{{- $set := dict }}
{{- range $name, $value := . }}{{ if $value }}{{ $_ := set $set $name $value }}{{ end }}{{ end }}
{{- if $set }}{{ toYaml $set }}{{ end }}
{{- end }}

{{/* Helm reads every number as a float, and would print a million as 1e+06. */}}
{{- define "trimtab.text" -}}
{{ kindIs "string" . | ternary . (toJson .) }}
{{- end }}

{{- define "trimtab.args" -}}
{{- $mode := include "trimtab.mode" . -}}
- --cloud-provider={{ .Values.cloudProvider }}
- --namespace={{ eq $mode "kubeconfig-incluster" | ternary (.Values.clusterAPIConfigMapsNamespace | default "kube-system") .Release.Namespace }}
{{- if eq .Values.cloudProvider "clusterapi" }}
{{- include "trimtab.clusterapi" . }}
{{- else if and (eq .Values.cloudProvider "aws") .Values.autoDiscovery.clusterName }}
- {{ tpl (join "," .Values.autoDiscovery.tags) . | print "--node-group-auto-discovery=asg:tag=" | quote }}
{{- end }}
{{- range .Values.autoscalingGroups }}
- {{ printf "--nodes=%d:%d:%v" (int .minSize) (int .maxSize) .name | quote }}
{{- end }}
{{- with include "trimtab.grpcConfig" . | empty | ternary .Values.cloudConfigPath "/etc/trimtab/cloud-config/config.yaml" }}
- {{ print "--cloud-config=" . | quote }}
{{- end }}
{{- with .Values.grpcExpander.url }}
- {{ print "--grpc-expander-url=" . | quote }}
- --grpc-expander-cert=/etc/trimtab/expander-tls/ca.crt
{{- end }}
{{- if .Values.recordingClaim }}
- --record=/var/lib/trimtab/recording.jsonl
{{- end }}
{{- range $key, $value := .Values.extraArgs }}
{{- $flag := splitList "_" $key | first | print "--" }}
- {{ kindIs "invalid" $value | ternary $flag (print $flag "=" (include "trimtab.text" $value)) | quote }}
{{- end }}
{{- range .Values.customArgs }}
- {{ quote . }}
{{- end }}
{{- if .Values.dryRun }}
- --dry-run
{{- end }}
{{- end }}

{{/* Takes (list ROOT NAME), and is empty unless that boolean flag is turned on. */}}
{{- define "trimtab.on" -}}
{{- $words := include "trimtab.args" (first .) | fromYamlArray | join "\n" -}}
{{- $found := regexFindAll (printf "(?m)^--?%s(=.*)?$" (last .)) $words -1 | last | default "=false" -}}
{{ if not (regexMatch "=[0fF]" $found) }}on{{ end }}
{{- end }}

{{/* Takes (list ROOT NAME DEFAULT), and gives the value that trimtab will use: the last, as --NAME=X or --NAME X. */}}
{{- define "trimtab.flag" -}}
{{- $words := include "trimtab.args" (first .) | fromYamlArray | join "\n" -}}
{{- $start := printf "(?m)^--?%s[=\n]" (index . 1) -}}
{{- $found := regexFindAll (print $start "[^-\n].*") $words -1 | last | default "" -}}
{{ regexReplaceAll $start $found "" | default (last .) }}
{{- end }}
