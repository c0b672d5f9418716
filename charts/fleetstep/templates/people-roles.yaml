{{- range $role := list "viewer" "operator" "approver" }}
{{- $metadata := set (include "fleetstep.metadata" $ | fromYaml) "name" (printf "%s-%s" (include "fleetstep.name" $) $role) }}
{{- $places := list (dict "root" $ "name" $metadata.name "namespace" $.Release.Namespace) }}
{{- if $.Values.tenantNamespaces }}
{{- /* Unbound: each tenant binds it in its own namespace. */}}
{{- $places = append $places (dict "root" $ "name" (printf "%s-%s" (include "fleetstep.clusterName" $) $role)) }}
{{- end }}
{{- range $places }}
---
{{ include "fleetstep.role" . }}
rules:
  - apiGroups: [fleetstep.dev]
    resources: [applicationsets, rollouts, rolloutstrategies]
    verbs: [get, list, watch]
  - apiGroups: [{{ include "fleetstep.engineGroup" $ }}]
    resources: [applications, appprojects]
    verbs: [get, list, watch]
  {{- if $.Values.serveArgocdSets }}
  - apiGroups: [argoproj.io]
    resources: [applicationsets]
    verbs: [get, list, watch{{ if eq $role "operator" }}, update, patch{{ end }}]
  {{- end }}
  # The chunks of plans and inventories, and what each step would receive.
  - apiGroups: [apps]
    resources: [controllerrevisions]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, list, watch]
  # It tells whether the controller is running.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [fleetstep]
    verbs: [get]
  {{- if eq $role "operator" }}
  - apiGroups: [fleetstep.dev]
    resources: [applicationsets, rollouts]
    verbs: [update, patch]
  - apiGroups: [{{ include "fleetstep.engineGroup" $ }}]
    resources: [applications]
    verbs: [update, patch]
  # `hold` makes the namespace a second owner of the Application, so that it outlives its set.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  {{- else if eq $role "approver" }}
  # The admission policy asks for `approve`.
  - apiGroups: [fleetstep.dev]
    resources: [rollouts]
    verbs: [update, patch, approve]
  {{- end }}
{{- end }}
{{- with get $.Values.roles $role }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $metadata.name }}
subjects:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
