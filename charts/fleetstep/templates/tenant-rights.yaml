{{- if .Values.tenantNamespaces }}
{{- $name := include "fleetstep.clusterName" . }}
{{- $watcher := dict "root" . "name" (printf "%s-watcher" $name) "kind" "ClusterRole" }}
{{- $tenant := dict "root" . "name" (printf "%s-tenant" $name) "kind" "ClusterRole" }}
{{ include "fleetstep.role" $watcher }}
# One watch of each kind serves every tenant.
rules:
  - apiGroups: [fleetstep.dev]
    resources: [applicationsets, rollouts, rolloutstrategies]
    verbs: [list, watch]
  - apiGroups: [{{ include "fleetstep.engineGroup" . }}]
    resources: [applications]
    verbs: [list, watch]
  {{- if .Values.serveArgocdSets }}
  - apiGroups: [argoproj.io]
    resources: [applicationsets]
    verbs: [list, watch]
  {{- end }}
---
{{ include "fleetstep.binding" $watcher }}
---
{{ include "fleetstep.role" $tenant }}
rules:
  {{- include "fleetstep.servingRules" . | nindent 2 }}
  # Tokens and certificates that a set names, and the namespace as an owner of its Applications.
  - apiGroups: [""]
    resources: [secrets, configmaps, namespaces]
    verbs: [get]
{{- /* RBAC knows no globs, so one glob makes the binding cluster-wide. */}}
{{- range ternary (list "") .Values.tenantNamespaces (join "," .Values.tenantNamespaces | contains "*") }}
---
{{ include "fleetstep.binding" (merge (dict "namespace" .) $tenant) }}
{{- end }}
{{- end }}
