{{- if and (eq .Values.cloudProvider "aws") .Values.awsAccessKeyID (not .Values.secretKeyRefNameOverride) }}
apiVersion: v1
kind: Secret
{{ include "trimtab.metadata" (dict "root" .) }}
data:
  AwsAccessKeyId: {{ b64enc .Values.awsAccessKeyID | quote }}
  AwsSecretAccessKey: {{ b64enc .Values.awsSecretAccessKey | quote }}
{{- end }}
