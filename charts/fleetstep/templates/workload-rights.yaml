{{- if and (eq .Values.engine "builtin") .Values.rbac.workloadRules }}
{{- $name := include "fleetstep.clusterName" . }}
{{- range .Values.rbac.workloadNamespaces | default (list "") }}
{{- $role := dict "root" $ "name" $name "namespace" . "kind" (ternary "ClusterRole" "Role" (empty .)) }}
---
{{ include "fleetstep.role" $role }}
rules:
  {{- toYaml $.Values.rbac.workloadRules | nindent 2 }}
---
{{ include "fleetstep.binding" $role }}
{{- end }}
{{- with .Values.rbac.workloadNamespaces }}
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
{{- if and (eq .Values.engine "argocd") .Values.rbac.workloadRules }}
{{- range .Values.rbac.workloadNamespaces | default (list "") }}
{{- $role := dict "root" $ "name" (include "fleetstep.clusterName" $) "namespace" . "kind" (ternary "ClusterRole" "Role" (empty .)) }}
---
{{ include "fleetstep.role" $role }}
# Argo CD does not say whether an application that is Progressing has any pod left.
rules:
  - apiGroups: [apps]
    resources: [deployments, statefulsets, replicasets, daemonsets]
    verbs: [get]
  - apiGroups: [argoproj.io]
    resources: [rollouts]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods, replicationcontrollers]
    verbs: [get]
---
{{ include "fleetstep.binding" $role }}
{{- end }}
{{- end }}
