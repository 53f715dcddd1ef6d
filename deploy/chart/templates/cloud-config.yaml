{{- with include "trimtab.grpcConfig" . }}
apiVersion: v1
kind: ConfigMap
{{ include "trimtab.metadata" (dict "root" $ "name" (printf "%s-cloud-config" (include "trimtab.fullname" $))) }}
data:
  config.yaml: |
    {{- nindent 4 . }}
{{- end }}
