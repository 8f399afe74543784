{{- if .Values.monitoring.dashboards.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "maskwright.fullname" . }}-dashboards
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "maskwright.monitoringLabels" (list . .Values.monitoring.dashboards.labels) | nindent 4 }}
data:
  {{- (.Files.Glob "dashboards/*.json").AsConfig | nindent 2 }}
{{- end }}
