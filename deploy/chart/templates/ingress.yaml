{{- if and .Values.server .Values.ingress.enabled }}
{{- $host := required "Set `ingress.host`." .Values.ingress.host }}
{{- $grpc := dict "nginx.ingress.kubernetes.io/backend-protocol" "GRPC" }}
{{- range $port, $path := dict "api" "/" "grpc" "/deskbox.v1." }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $.Release.Name }}-{{ $port }}
  annotations: {{ merge (dict) $.Values.ingress.annotations (eq $port "grpc" | ternary $grpc dict) | toJson }}
spec:
  {{- with $.Values.ingress.className }}
  ingressClassName: {{ . }}
  {{- end }}
  {{- with $.Values.ingress.tlsSecret }}
  tls:
    - {hosts: [{{ quote $host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote $host }}
      http:
        paths:
          - path: {{ $path }}
            pathType: {{ eq $port "grpc" | ternary "ImplementationSpecific" "Prefix" }}
            backend:
              service:
                name: {{ $.Release.Name }}
                port: {name: {{ $port }}}
{{- end }}
{{- end }}
