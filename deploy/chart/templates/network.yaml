{{- if not (or .Values.networkPolicy.enabled .Values.boxes.firewall) }}
{{- fail "With neither `boxes.firewall` nor `networkPolicy.enabled`, nothing would keep boxes from the cluster's network." }}
{{- end }}
{{- if .Values.networkPolicy.enabled }}
{{- $private := list "0.0.0.0/8" "10.0.0.0/8" "100.64.0.0/10" "127.0.0.0/8" "168.63.129.16/32" "169.254.0.0/16" "172.16.0.0/12" "192.0.0.0/24" "192.168.0.0/16" "198.18.0.0/15" "224.0.0.0/3" }}
{{- range $network := list "none" "internet" "proxied" "unrestricted" }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $.Release.Name }}-{{ $network }}
  namespace: {{ include "deskbox.boxNamespace" $ }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  podSelector:
    matchLabels: {deskbox/network: {{ quote $network }}}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ quote $.Release.Namespace }}}
          podSelector:
            matchLabels:
              {{- include "deskbox.selector" $ | nindent 14 }}
      ports: [{port: 7000}]
  {{- if eq $network "internet" }}
  egress:
    - to:
        - ipBlock: {cidr: 0.0.0.0/0, except: {{ concat $private $.Values.networkPolicy.blocked | toJson }}}
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
  {{- else if ne $network "none" }}
  egress: [{}]
  {{- end }}
---
{{- end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ .Release.Name }}
spec:
  podSelector:
    matchLabels:
      {{- include "deskbox.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 7000}]
    - ports: [{port: 7001}]
      from:
        - podSelector:
            matchLabels:
              {{- include "deskbox.selector" . | nindent 14 }}
{{- end }}
