{{- /* The Deployment of config/manager, with the chart's values laid over it. */}}
{{- $deployment := .Files.Get "generated/deployment.yaml" | fromYaml }}
{{- $_ := merge $deployment.metadata (dict "namespace" .Release.Namespace "labels" (include "leat.labels" . | fromYaml)) }}
{{- $_ = set $deployment.spec "replicas" .Values.replicas }}

{{- $pod := $deployment.spec.template }}
{{- with .Values.podAnnotations }}
{{- $_ = set $pod.metadata "annotations" . }}
{{- end }}
{{- range $field, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- if $value }}
{{- $_ = set $pod.spec $field $value }}
{{- end }}
{{- end }}

{{- $container := first $pod.spec.containers }}
{{- $image := printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) }}
{{- $args := concat $container.args .Values.extraArgs }}
{{- with .Values.watchNamespaces }}
{{- $args = append $args (print "--watch-namespaces=" (join "," .)) }}
{{- end }}
{{- $_ = set $container "image" $image }}
{{- $_ = set $container "env" (list (dict "name" "LEAT_IMAGE" "value" $image)) }}
{{- $_ = set $container "args" $args }}
{{- $_ = set $container "resources" .Values.resources }}
{{- toYaml $deployment }}
{{- include "leat.generated" (list $ "service.yaml" (dict "namespace" .Release.Namespace)) }}
