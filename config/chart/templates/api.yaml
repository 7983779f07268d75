{{- if .Values.crds.install }}
{{- include "leat.generated" (list $ "leat.dev_*.yaml" (dict "annotations" (dict "helm.sh/resource-policy" "keep"))) }}
{{- end }}
{{- if .Values.admissionPolicy.install }}
{{- include "leat.generated" (list $ "admission_policy.yaml" dict) }}
{{- end }}
