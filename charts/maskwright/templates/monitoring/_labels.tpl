{{/* The chart's labels with those by which Prometheus or Grafana finds an object. Takes (list root labels). */}}
{{- define "maskwright.monitoringLabels" -}}
{{- mergeOverwrite (include "maskwright.labels" (first .) | fromYaml) (last . | default dict) | toYaml }}
{{- end }}
