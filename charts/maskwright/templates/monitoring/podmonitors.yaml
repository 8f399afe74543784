{{- if .Values.monitoring.podMonitor.enabled }}
{{- range $component, $port := dict "engine" "http" "operator" "metrics" }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "maskwright.fullname" $ }}-{{ $component }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "maskwright.monitoringLabels" (list $ $.Values.monitoring.podMonitor.labels) | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: maskwright
      app.kubernetes.io/component: {{ $component }}
  podMetricsEndpoints:
    - port: {{ $port }}
{{- end }}
{{- end }}
