{{- if .Values.monitoring.prometheus }}
{{- include "leat.generated" (list $ "{service_monitor,alert_rules}.yaml" (dict "namespace" .Release.Namespace "labels" .Values.monitoring.labels)) }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: leat-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "leat.labels" . | nindent 4 }}
    grafana_dashboard: "1"
data:
  leat.json: {{ .Files.Get "generated/dashboard.json" | toJson }}
{{- end }}
