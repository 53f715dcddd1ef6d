{{- with .Values.serviceMonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "trimtab.metadata" (dict "root" $ "namespace" .namespace "labels" .selector "annotations" .annotations) }}
spec:
  namespaceSelector:
    matchNames: [{{ quote $.Release.Namespace }}]
  selector:
    matchLabels:
      {{- include "trimtab.selector" $ | nindent 6 }}
  endpoints:
    - port: {{ quote $.Values.service.portName }}
      {{- include "trimtab.fields" (pick . "interval" "path" "relabelings" "metricRelabelings") | nindent 6 }}
{{- end }}
{{- end }}

{{- with .Values.prometheusRule }}
{{- if .enabled }}
{{- $group := ($.Files.Get "files/alerts.yaml" | fromYaml).groups | first }}
{{- $own := tpl (toYaml .rules) $ | fromYamlArray }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "trimtab.metadata" (dict "root" $ "namespace" .namespace "labels" .additionalLabels) }}
spec:
  groups:
    - name: {{ $group.name }}
      {{- include "trimtab.fields" (dict "interval" .interval "rules" (concat $group.rules $own)) | nindent 6 }}
{{- end }}
{{- end }}

{{- if .Values.grafanaDashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "trimtab.metadata" (dict "root" . "name" (print (include "trimtab.fullname" .) "-dashboard") "labels" .Values.grafanaDashboard.labels) }}
data:
  trimtab.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
