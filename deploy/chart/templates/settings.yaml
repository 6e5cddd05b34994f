{{- if .Values.server }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  config.toml: |
    {{- include "deskbox.config" . | nindent 4 }}
{{- if not .Values.existingSecret }}
{{- $earlier := (lookup "v1" "Secret" .Release.Namespace .Release.Name).data | default dict }}
{{- if and .Values.key $earlier.DESKBOX_KEY (ne (b64enc .Values.key) (toString $earlier.DESKBOX_KEY)) }}
{{- fail "`key` is not the one that this release has had. A key cannot be changed: leave it out, or delete the release's Secret if that has the wrong one." }}
{{- end }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
  annotations:
    # Without its key, the secrets and logins in the database are lost, and no box can be reached.
    helm.sh/resource-policy: keep
data:
  DESKBOX_TOKEN: {{ .Values.token | b64enc | default $earlier.DESKBOX_TOKEN | default (randAlphaNum 48 | b64enc) }}
  DESKBOX_KEY: {{ .Values.key | b64enc | default $earlier.DESKBOX_KEY | default (randAlphaNum 48 | b64enc) }}
  DESKBOX_DATABASE: {{ required "Set `database` to a PostgreSQL address, or name an `existingSecret`." .Values.database | b64enc }}
  {{- if .Values.objects.accessKeyId }}
  AWS_ACCESS_KEY_ID: {{ toString .Values.objects.accessKeyId | b64enc }}
  AWS_SECRET_ACCESS_KEY: {{ toString .Values.objects.secretAccessKey | b64enc }}
  {{- end }}
{{- end }}
{{- end }}
