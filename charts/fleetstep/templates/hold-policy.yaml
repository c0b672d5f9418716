{{- if .Values.admissionPolicy.enabled }}
{{- $name := printf "%s.holds" (include "fleetstep.clusterName" .) }}
# Keeps a held Application whose set is deleted before the controller has seen the hold.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "fleetstep.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [{{ include "fleetstep.engineGroup" . }}]
        apiVersions: ["*"]
        resources: [applications]
        operations: [DELETE]
  matchConditions:
    - name: served
      expression: {{ include "fleetstep.served" . }}
    - name: garbage-collector
      expression: >-
        request.userInfo.username in
        ['system:serviceaccount:kube-system:generic-garbage-collector', 'system:kube-controller-manager']
  validations:
    - expression: >-
        has(namespaceObject.metadata.deletionTimestamp) || has(oldObject.metadata.deletionTimestamp) ||
        !oldObject.metadata.?annotations[?'fleetstep.dev/hold'].hasValue() ||
        !oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'ApplicationSet')
      reason: Forbidden
      message: a held Application outlives its set
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "fleetstep.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
{{- end }}
