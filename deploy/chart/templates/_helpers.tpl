{{- define "deskbox.selector" -}}
app.kubernetes.io/name: deskbox
app.kubernetes.io/instance: {{ .Release.Name }}
app.kubernetes.io/component: server
{{- end }}

{{- define "deskbox.image" -}}
{{ required "Set `image` to the image that deploy/Dockerfile builds." .Values.image }}
{{- end }}

{{- define "deskbox.boxNamespace" -}}
{{ .Values.boxes.namespace | default (printf "%s-boxes" .Release.Name) }}
{{- end }}

{{- define "deskbox.secret" -}}
{{ .Values.existingSecret | default .Release.Name }}
{{- end }}

{{- define "deskbox.pullSecrets" -}}
imagePullSecrets:
{{- range .Values.pullSecrets }}
  - name: {{ quote . }}
{{- else }} []
{{- end }}
{{- end }}

{{- /* The name follows the contents, so that two releases on one node do not replace each other's. */}}
{{- define "deskbox.seccompProfile" -}}
{{- if .Values.seccomp.install -}}
deskbox/{{ .Files.Get "files/seccomp.json" | sha256sum | trunc 12 }}.json
{{- else -}}
{{ .Values.seccomp.profile }}
{{- end }}
{{- end }}

{{- define "deskbox.publicUrl" -}}
{{- if .Values.publicUrl -}}
{{ .Values.publicUrl }}
{{- else if .Values.ingress.enabled -}}
http{{ if .Values.ingress.tlsSecret }}s{{ end }}://{{ .Values.ingress.host }}
{{- end }}
{{- end }}

{{- define "deskbox.config" -}}
{{- $boxes := .Values.boxes }}
{{- $cpu := toString $boxes.requests.cpu -}}
[server]
listen = "0.0.0.0:7000"
log_format = "json"
drain = "{{ .Values.drainSeconds }}s"
allow_origin = [
{{- range list "" (printf ".%s" .Release.Namespace) (printf ".%s.svc" .Release.Namespace) (printf ".%s.svc.cluster.local" .Release.Namespace) }}
  "http://{{ $.Release.Name }}{{ . }}:{{ $.Values.service.port }}",
{{- end }}
]
{{- with include "deskbox.publicUrl" . }}
public_url = {{ quote . }}
{{- end }}

[store]
objects = {{ required "Set `objects.url` to s3://BUCKET." .Values.objects.url | quote }}

[runtimes.kubernetes]
max_boxes = {{ int $boxes.max }}

[runtimes.kubernetes.kubernetes]
namespace = {{ include "deskbox.boxNamespace" . | quote }}
images = {{ required "Set `boxes.images` to the repository of box images." $boxes.images | quote }}
agent_image = {{ include "deskbox.image" . | quote }}
pull_secrets = {{ toJson .Values.pullSecrets }}
runtime_class = {{ quote $boxes.runtimeClass }}
seccomp_profile = {{ include "deskbox.seccompProfile" . | quote }}
ephemeral = {{ not $boxes.volumes }}
storage_class = {{ quote $boxes.storageClass }}
volume = {{ quote $boxes.volumeSize }}
memory_request = {{ quote $boxes.requests.memory }}
cpu_request = {{ hasSuffix "m" $cpu | ternary (divf (trimSuffix "m" $cpu) 1000) $cpu }}
tolerate = {{ toJson $boxes.tolerate }}
scheduling_timeout = {{ quote $boxes.schedulingTimeout }}
policy_only = {{ not $boxes.firewall }}

[runtimes.kubernetes.kubernetes.node_selector]
{{- range $key, $value := $boxes.nodeSelector }}
{{ quote $key }} = {{ quote $value }}
{{- end }}

{{ .Values.config }}
{{- end }}
