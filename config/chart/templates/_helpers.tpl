{{- define "leat.labels" -}}
app.kubernetes.io/name: leat
{{- end }}

{{/* Renders the objects of the generated files that match a glob, with more metadata. Takes (list $ glob metadata). */}}
{{- define "leat.generated" -}}
{{- $root := index . 0 }}
{{- $extra := dict "metadata" (merge (dict "labels" (include "leat.labels" $root | fromYaml)) (index . 2)) }}
{{- range $path, $_ := $root.Files.Glob (print "generated/" (index . 1)) }}
{{- range $root.Files.Get $path | splitList "\n---\n" }}
---
{{ merge (fromYaml .) (deepCopy $extra) | toYaml }}
{{- end }}
{{- end }}
{{- end }}
