{{- define "fleetstep.name" -}}
{{- ternary .Release.Name (printf "%s-fleetstep" .Release.Name) (contains "fleetstep" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{/* For cluster-scoped objects, so that releases in different namespaces do not collide. */}}
{{- define "fleetstep.clusterName" -}}
{{ include "fleetstep.name" . }}.{{ .Release.Namespace }}
{{- end -}}

{{- define "fleetstep.selector" -}}
app.kubernetes.io/name: fleetstep
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "fleetstep.labels" -}}
{{ include "fleetstep.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "fleetstep.metadata" -}}
name: {{ include "fleetstep.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "fleetstep.labels" . | nindent 2 }}
{{- end -}}

{{- define "fleetstep.clusterMetadata" -}}
name: {{ include "fleetstep.clusterName" . }}
labels:
  {{- include "fleetstep.labels" . | nindent 2 }}
{{- end -}}

{{/* The API group of the Applications and AppProjects that the engine works on. */}}
{{- define "fleetstep.engineGroup" -}}
{{ ternary "argoproj.io" "fleetstep.dev" (eq .Values.engine "argocd") }}
{{- end -}}

{{/* CEL: whether a request is for one of the namespaces that the controller serves. */}}
{{- define "fleetstep.served" -}}
{{ prepend .Values.tenantNamespaces .Release.Namespace | join "|" | replace "*" ".*" | printf "request.namespace.matches('^(%s)$')" | quote }}
{{- end -}}
