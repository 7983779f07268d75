{{- define "leat.binding" }}
  labels: {{- include "leat.labels" . | nindent 4 }}
subjects:
- {kind: ServiceAccount, name: leat-operator, namespace: {{ .Release.Namespace | quote }}}
{{- end -}}

apiVersion: v1
kind: ServiceAccount
metadata:
  name: leat-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "leat.labels" . | nindent 4 }}
{{- include "leat.generated" (list $ "{role,user_roles}.yaml" dict) }}
{{- include "leat.generated" (list $ "leader_election_role.yaml" (dict "namespace" .Release.Namespace)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: leat-leader-election
  namespace: {{ .Release.Namespace | quote }}
{{- include "leat.binding" $ }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leat-leader-election}
{{- range .Values.watchNamespaces | default (list "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if . }}RoleBinding{{ else }}ClusterRoleBinding{{ end }}
metadata:
  name: leat-operator
  {{- with . }}
  namespace: {{ quote . }}
  {{- end }}
{{- include "leat.binding" $ }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: leat-operator}
{{- end }}
