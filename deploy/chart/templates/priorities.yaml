{{- $expanders := include "trimtab.flag" (list . "expander" "") | splitList "," }}
{{- if and .Values.expanderPriorities (has "priority" $expanders) (not .Values.dryRun) }}
apiVersion: v1
kind: ConfigMap
{{ include "trimtab.metadata" (dict "root" . "name" "cluster-autoscaler-priority-expander" "namespace" (include "trimtab.flag" (list . "namespace" "")) "annotations" .Values.priorityConfigMapAnnotations) }}
data:
  {{- if kindIs "string" .Values.expanderPriorities }}
  priorities: {{ quote .Values.expanderPriorities }}
  {{- else }}
  {{- /* Not toYaml of the whole, which would quote the numbers. */}}
  priorities: |
    {{- range $priority, $patterns := .Values.expanderPriorities }}
    {{ $priority }}: {{ toJson $patterns }}
    {{- end }}
  {{- end }}
{{- end }}
