{{- if .Values.monitoring.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "maskwright.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "maskwright.monitoringLabels" (list . .Values.monitoring.serviceMonitor.labels) | nindent 4 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: maskwright
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
      app.kubernetes.io/component: service
  endpoints:
    - port: metrics
{{- end }}
