{{- /* The operator writes the engines' policies. These keep the metrics ports for Prometheus. */}}
{{- if .Values.networkPolicy.enabled }}
{{- range $component := list "service" "operator" }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "maskwright.fullname" $ }}-{{ $component }}
  labels: {{- include "maskwright.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "maskwright.selectorLabels" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $component }}
  policyTypes: [Ingress]
  ingress:
    {{- if eq $component "service" }}
    - ports: [{port: 8080}]
    {{- end }}
    {{- with $.Values.networkPolicy.prometheus }}
    - ports: [{port: 9464}]
      from: {{ toJson . }}
    {{- end }}
{{- end }}
{{- end }}
