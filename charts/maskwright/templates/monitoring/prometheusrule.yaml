{{- if .Values.monitoring.prometheusRule.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "maskwright.fullname" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "maskwright.monitoringLabels" (list . .Values.monitoring.prometheusRule.labels) | nindent 4 }}
spec:
  {{- /* Narrowed to this namespace, so that two installations do not raise each other's alerts. */}}
  {{- .Files.Get "alerts/rules.yaml" | replace `namespace=~".*"` (printf "namespace=%q" .Release.Namespace) | nindent 2 }}
{{- end }}
