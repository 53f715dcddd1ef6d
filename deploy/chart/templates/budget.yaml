{{- with .Values.podDisruptionBudget }}
{{- with pick . (hasKey . "minAvailable" | ternary "minAvailable" "maxUnavailable") }}
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "trimtab.metadata" (dict "root" $ "annotations" $.Values.podDisruptionBudget.annotations) }}
spec:
  {{- toYaml . | nindent 2 }}
  selector:
    matchLabels:
      {{- include "trimtab.selector" $ | nindent 6 }}
{{- end }}
{{- end }}
