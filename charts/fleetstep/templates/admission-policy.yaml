{{- if .Values.admissionPolicy.enabled }}
{{- $lists := list "approvals" "promotions" "expedites" "skips" }}
{{- $marks := list "labels" "annotations" }}
{{- $controller := printf "system:serviceaccount:%s:%s" .Release.Namespace (include "fleetstep.name" .) }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "fleetstep.clusterMetadata" . | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [fleetstep.dev]
        apiVersions: ["*"]
        resources: [rollouts]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: served
      expression: {{ include "fleetstep.served" . }}
  {{- with .Values.admissionPolicy.exemptUsers }}
    - name: not-exempt
      expression: {{ printf "!(request.userInfo.username in %s)" (toJson .) | quote }}
  {{- end }}
  variables:
    - name: user
      expression: request.userInfo.username
    - name: signer
      expression: "variables.user == '{{ $controller }}' ? 'fleetstep' : variables.user"
    {{- range $lists }}
    - name: {{ . }}Before
      expression: "oldObject != null && has(oldObject.spec.{{ . }}) ? oldObject.spec.{{ . }} : []"
    - name: {{ . }}After
      expression: "has(object.spec.{{ . }}) ? object.spec.{{ . }} : []"
    - name: {{ . }}Added
      expression: variables.{{ . }}After.filter(entry, !(entry in variables.{{ . }}Before))
    {{- end }}
    {{- range $name, $object := dict "Before" "oldObject" "After" "object" }}
    - name: owners{{ $name }}
      expression: "has({{ $object }}.metadata.ownerReferences) ? {{ $object }}.metadata.ownerReferences : []"
    {{- range $marks }}
    - name: {{ . }}{{ $name }}
      expression: "has({{ $object }}.metadata.{{ . }}) ? {{ $object }}.metadata.{{ . }} : {}"
    {{- end }}
    {{- end }}
  validations:
    # A change of owner makes the garbage collector delete a Rollout, and a restore trusts its annotations.
    - expression: >-
        oldObject == null || (variables.ownersBefore == variables.ownersAfter
        {{- range $marks }} &&
        [variables.{{ . }}Before, variables.{{ . }}After].all(marks, marks.all(key, !key.startsWith('fleetstep.dev/') ||
        variables.{{ . }}Before[?key] == variables.{{ . }}After[?key]))
        {{- end }}) ||
        authorizer.requestResource.check('delete').allowed()
      reason: Forbidden
      messageExpression: >-
        variables.user + ' may not change the ownerReferences of a Rollout, or its labels and annotations of fleetstep.dev:
        that takes the verb delete on rollouts'
    {{- range $lists }}
    - expression: variables.{{ . }}After.filter(entry, entry in variables.{{ . }}Before) == variables.{{ . }}Before
      reason: Forbidden
      message: "spec.{{ . }} only grows: its entries cannot be changed, repeated, reordered or removed"
    - expression: variables.{{ . }}Added.all(entry, entry.by == variables.signer)
      reason: Forbidden
      messageExpression: >-
        'a new entry of spec.{{ . }} must have by: ' + variables.signer
    {{- end }}
    # The controller repeats a person's promotion of an aborted Rollout in the one that it creates for it.
    - expression: >-
        size(variables.approvalsAdded) + size(variables.expeditesAdded) +
        (oldObject == null && variables.user == '{{ $controller }}' ? 0 : size(variables.promotionsAdded)) == 0 ||
        authorizer.requestResource.check('approve').allowed()
      reason: Forbidden
      messageExpression: >-
        variables.user + ' may not approve, promote or expedite: that takes the verb approve on rollouts,
        which the role {{ include "fleetstep.name" . }}-approver grants'
    {{- range list "abort" "rollback" }}
    - expression: >-
        oldObject == null || !has(oldObject.spec.{{ . }}) ||
        (has(object.spec.{{ . }}) && object.spec.{{ . }} == oldObject.spec.{{ . }})
      reason: Forbidden
      message: spec.{{ . }} cannot be changed or removed once it is set
    - expression: >-
        !has(object.spec.{{ . }}) || (oldObject != null && has(oldObject.spec.{{ . }})) ||
        object.spec.{{ . }}.by == variables.signer
      reason: Forbidden
      messageExpression: >-
        'spec.{{ . }} must have by: ' + variables.signer
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "fleetstep.clusterMetadata" . | nindent 2 }}
spec:
  policyName: {{ include "fleetstep.clusterName" . }}
  validationActions: [Deny]
{{- end }}
