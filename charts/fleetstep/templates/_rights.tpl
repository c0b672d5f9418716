{{/* What the controller does in each namespace that holds sets. */}}
{{- define "fleetstep.servingRules" -}}
- apiGroups: [fleetstep.dev]
  resources: [applicationsets]
  verbs: [get, list, watch, update, patch]
- apiGroups: [fleetstep.dev]
  resources: [rolloutstrategies]
  verbs: [get, list, watch]
- apiGroups: [fleetstep.dev]
  resources: [rollouts]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [fleetstep.dev]
  resources: [applicationsets/status, rollouts/status]
  verbs: [update, patch]
# Some clusters demand this of whoever writes an owner reference that blocks deletion.
- apiGroups: [fleetstep.dev]
  resources: [applicationsets/finalizers, rollouts/finalizers, applications/finalizers]
  verbs: [update]
- apiGroups: [{{ include "fleetstep.engineGroup" . }}]
  resources: [applications]
  verbs: [get, list, watch, create, update, patch, delete]
{{- if .Values.serveArgocdSets }}
- apiGroups: [argoproj.io]
  resources: [applicationsets]
  verbs: [get, list, watch, update, patch]
- apiGroups: [argoproj.io]
  resources: [applicationsets/status, applicationsets/finalizers]
  verbs: [update, patch]
{{- end }}
# The chunks of plans and inventories.
- apiGroups: [apps]
  resources: [controllerrevisions]
  verbs: [get, list, create, patch, delete]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
{{- end -}}

{{/* Binds a role to the controller: in `namespace` if that is given, else everywhere. */}}
{{- define "fleetstep.binding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if .namespace }}RoleBinding{{ else }}ClusterRoleBinding{{ end }}
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "fleetstep.labels" .root | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind }}
  name: {{ .name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "fleetstep.name" .root }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end -}}

{{/* A Role in `namespace` if that is given, else a ClusterRole, up to its rules. */}}
{{- define "fleetstep.role" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if .namespace }}Role{{ else }}ClusterRole{{ end }}
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "fleetstep.labels" .root | nindent 4 }}
{{- end -}}
