{{- if .Values.rbac.workloadRules }}
{{- $builtin := eq .Values.engine "builtin" }}
{{- $name := include "fleetstep.clusterName" . }}
{{- range .Values.rbac.workloadNamespaces | default (list "") }}
{{- $role := dict "root" $ "name" $name "namespace" . "kind" (ternary "ClusterRole" "Role" (empty .)) }}
---
{{ include "fleetstep.role" $role }}
rules:
  {{- if $builtin }}
  {{- toYaml $.Values.rbac.workloadRules | nindent 2 }}
  {{- else }}
  # Argo CD does not say whether an application that is Progressing has any pod left.
  - apiGroups: [apps]
    resources: [deployments, statefulsets, replicasets, daemonsets]
    verbs: [get]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods, replicationcontrollers]
    verbs: [get]
  # It can also report a hook's success while the hook still runs.
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get]
  - apiGroups: [argoproj.io]
    resources: [workflows]
    verbs: [get]
  {{- end }}
---
{{ include "fleetstep.binding" $role }}
{{- end }}
{{- with and $builtin .Values.rbac.workloadNamespaces }}
---
# Tells the engine to watch these namespaces one by one, and to refuse all else.
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "fleetstep.name" $ }}-in-cluster
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "fleetstep.labels" $ | nindent 4 }}
    argocd.argoproj.io/secret-type: cluster
stringData:
  name: in-cluster
  server: https://kubernetes.default.svc
  namespaces: {{ join "," . | quote }}
{{- end }}
{{- end }}
