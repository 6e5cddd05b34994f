{{- if .Values.server }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  labels:
    {{- include "deskbox.selector" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "deskbox.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "deskbox.selector" . | nindent 8 }}
      annotations:
        deskbox/settings: {{ list (include "deskbox.config" .) .Values.database .Values.objects .Values.token .Values.key | toJson | sha256sum }}
        {{- with .Values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      enableServiceLinks: false
      # A leader drains twice: its own callers, and then what the others have passed on.
      terminationGracePeriodSeconds: {{ add (mul .Values.drainSeconds 2) 10 }}
      {{- include "deskbox.pullSecrets" . | nindent 6 }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "deskbox.selector" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: {{ include "deskbox.image" . | quote }}
          args: [serve, --advertise, "$(POD_ADDRESS):7001"]
          ports:
            - {name: api, containerPort: 7000}
            - {name: replicas, containerPort: 7001}
          envFrom:
            - secretRef:
                name: {{ include "deskbox.secret" . }}
          env:
            - name: POD_ADDRESS
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            {{- with .Values.objects.endpoint }}
            - {name: AWS_ENDPOINT_URL, value: {{ quote . }}}
            {{- end }}
            {{- with .Values.objects.region }}
            - {name: AWS_REGION, value: {{ quote . }}}
            {{- end }}
          # It answers once it has its boxes, and needs no database for that afterwards.
          startupProbe:
            httpGet: {path: /v1/health, port: api}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /v1/health, port: api}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /v1/health, port: api}
            timeoutSeconds: 5
          lifecycle:
            # Services send it calls for a moment longer.
            preStop:
              sleep: {seconds: 5}
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/deskbox}
            - {name: settings, mountPath: /var/lib/deskbox/config.toml, subPath: config.toml}
      volumes:
        - {name: state, emptyDir: {}}
        - name: settings
          configMap:
            name: {{ .Release.Name }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  annotations: {{ toJson .Values.service.annotations }}
  labels:
    {{- include "deskbox.selector" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "deskbox.selector" . | nindent 4 }}
  ports:
    - {name: api, port: {{ .Values.service.port }}, targetPort: api}
    # The same port, for a proxy that must be told to speak HTTP/2.
    - {name: grpc, port: {{ add1 .Values.service.port }}, targetPort: api, appProtocol: kubernetes.io/h2c}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .Release.Name }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "deskbox.selector" . | nindent 6 }}
{{- end }}
