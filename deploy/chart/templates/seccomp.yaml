{{- if .Values.seccomp.install }}
{{- $name := printf "%s-seccomp" .Release.Name }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  namespace: {{ include "deskbox.boxNamespace" . }}
data:
  seccomp.json: {{ .Files.Get "files/seccomp.json" | quote }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $name }}
  namespace: {{ include "deskbox.boxNamespace" . }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: {{ $name }}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: {{ $name }}}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 1
      {{- include "deskbox.pullSecrets" . | nindent 6 }}
      nodeSelector: {{ toJson .Values.boxes.nodeSelector }}
      tolerations:
        {{- range .Values.boxes.tolerate }}
        - {key: {{ quote . }}, operator: Exists}
        {{- else }} []
        {{- end }}
      containers:
        - name: install
          image: {{ include "deskbox.image" . | quote }}
          command:
            - sh
            - -ec
            - cp /given/seccomp.json "/node/$HOSTNAME"; mv "/node/$HOSTNAME" "/node/$0"; exec sleep infinity
            - {{ include "deskbox.seccompProfile" . | base }}
          resources:
            requests: {cpu: 1m, memory: 8Mi}
            limits: {memory: 32Mi}
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: given, mountPath: /given}
            - {name: node, mountPath: /node}
      volumes:
        - name: given
          configMap: {name: {{ $name }}}
        - name: node
          hostPath: {path: {{ .Values.seccomp.kubeletFolder }}/seccomp/deskbox, type: DirectoryOrCreate}
{{- end }}
