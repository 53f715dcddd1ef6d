{{- with .Values.service }}
{{- if .create }}
apiVersion: v1
kind: Service
{{ include "trimtab.metadata" (dict "root" $ "labels" .labels "annotations" .annotations) }}
spec:
  {{- include "trimtab.fields" (pick . "type" "clusterIP" "externalIPs" "loadBalancerIP" "loadBalancerSourceRanges") | nindent 2 }}
  selector:
    {{- include "trimtab.selector" $ | nindent 4 }}
  ports:
    - name: {{ quote .portName }}
      port: {{ .servicePort }}
      targetPort: http
{{- end }}
{{- end }}
