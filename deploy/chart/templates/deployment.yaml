{{- $fullname := include "trimtab.fullname" . }}
{{- $volumes := .Values.extraVolumes | default list }}
{{- $mounts := .Values.extraVolumeMounts | default list }}
{{- range $name, $secret := .Values.extraVolumeSecrets }}
{{- $source := merge (dict "secretName" ($secret.name | default $fullname)) (pick $secret "items") }}
{{- $volumes = append $volumes (dict "name" $name "secret" $source) }}
{{- $mounts = append $mounts (dict "name" $name "mountPath" $secret.mountPath "readOnly" true) }}
{{- end }}
{{- range $name, $volume := include "trimtab.providerVolumes" . | fromYaml }}
{{- $volumes = append $volumes (set (omit $volume "mountPath") "name" $name) }}
{{- $mounts = append $mounts (dict "name" $name "mountPath" $volume.mountPath "readOnly" (ne $name "tmp")) }}
{{- end }}

{{- $security := .Values.securityContext | default dict }}
{{- $strategy := .Values.updateStrategy }}
{{- with .Values.recordingClaim }}
{{- $volumes = append $volumes (dict "name" "recording" "persistentVolumeClaim" (dict "claimName" .)) }}
{{- $mounts = append $mounts (dict "name" "recording" "mountPath" "/var/lib/trimtab") }}
{{- /* A new volume belongs to root, and may attach to only one node, so the old pod must go first. */}}
{{- $security = merge (deepCopy $security) (dict "fsGroup" 65532) }}
{{- $strategy = $strategy | default (dict "rollingUpdate" (dict "maxSurge" 0 "maxUnavailable" 1)) }}
{{- end }}

{{- $aws := eq .Values.cloudProvider "aws" }}
{{- $env := list }}
{{- with and $aws .Values.awsRegion }}
{{- $env = append $env (dict "name" "AWS_REGION" "value" (tpl . $)) }}
{{- end }}
{{- range $name, $value := .Values.extraEnv }}
{{- $env = append $env (dict "name" $name "value" (include "trimtab.text" $value)) }}
{{- end }}
{{- $secrets := .Values.extraEnvSecrets | default dict | deepCopy }}
{{- if and $aws (or .Values.awsAccessKeyID .Values.secretKeyRefNameOverride) }}
{{- range $name, $key := dict "AWS_ACCESS_KEY_ID" "AwsAccessKeyId" "AWS_SECRET_ACCESS_KEY" "AwsSecretAccessKey" }}
{{- $_ := set $secrets $name (dict "name" $.Values.secretKeyRefNameOverride "key" $key) }}
{{- end }}
{{- end }}
{{- range $kind, $sources := dict "configMapKeyRef" .Values.extraEnvConfigMaps "secretKeyRef" $secrets }}
{{- range $name, $source := $sources }}
{{- $reference := dict "name" ($source.name | default $fullname) "key" $source.key }}
{{- $env = append $env (dict "name" $name "valueFrom" (dict $kind $reference)) }}
{{- end }}
{{- end }}
{{- $envFrom := list }}
{{- range $kind, $name := dict "configMapRef" .Values.envFromConfigMap "secretRef" .Values.envFromSecret }}
{{- if $name }}{{ $envFrom = append $envFrom (dict $kind (dict "name" $name)) }}{{ end }}
{{- end }}

{{- $pullSecrets := list }}
{{- range .Values.image.pullSecrets }}{{ $pullSecrets = append $pullSecrets (dict "name" .) }}{{ end -}}

apiVersion: apps/v1
kind: Deployment
{{ include "trimtab.metadata" (dict "root" . "annotations" .Values.deployment.annotations) }}
spec:
  replicas: {{ .Values.replicaCount }}
  revisionHistoryLimit: {{ .Values.revisionHistoryLimit }}
  {{- with $strategy }}
  strategy:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  selector:
    matchLabels:
      {{- include "trimtab.selector" . | nindent 6 }}
  template:
    metadata:
      {{- $labels := merge (include "trimtab.selector" . | fromYaml) (.Values.podLabels | default dict) (.Values.additionalLabels | default dict) }}
      {{- $annotations := .Values.podAnnotations | default dict | deepCopy }}
      {{- with include "trimtab.grpcConfig" . }}{{ $_ := set $annotations "checksum/cloud-config" (sha256sum .) }}{{ end }}
      {{- include "trimtab.fields" (dict "labels" $labels "annotations" $annotations) | nindent 6 }}
    spec:
      serviceAccountName: {{ include "trimtab.account" . | quote }}
      {{- $pod := pick .Values "affinity" "dnsConfig" "dnsPolicy" "hostNetwork" "initContainers" "nodeSelector" "priorityClassName" "tolerations" "topologySpreadConstraints" }}
      {{- include "trimtab.fields" (merge $pod (dict "securityContext" $security "volumes" $volumes "imagePullSecrets" $pullSecrets)) | nindent 6 }}
      containers:
        - name: {{ include "trimtab.name" . | quote }}
          image: {{ printf "%s:%s" .Values.image.repository (include "trimtab.text" (.Values.image.tag | default .Chart.AppVersion)) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [trimtab, run]
          args:
            {{- include "trimtab.args" . | nindent 12 }}
          ports:
            - name: http
              containerPort: {{ include "trimtab.flag" (list . "address" ":8085") | splitList ":" | last }}
          livenessProbe:
            httpGet:
              path: /health-check
              port: http
            timeoutSeconds: 5
            failureThreshold: 6
          {{- include "trimtab.fields" (dict "env" $env "envFrom" $envFrom "resources" .Values.resources "securityContext" .Values.containerSecurityContext "volumeMounts" $mounts) | nindent 10 }}
