{{- if .Values.admissionPolicy.enabled }}
{{- $name := printf "%s.signatures" (include "fleetstep.clusterName" .) }}
# Lets nobody put a command on the record under another's name.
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
      - apiGroups: [fleetstep.dev{{ if .Values.serveArgocdSets }}, argoproj.io{{ end }}]
        apiVersions: ["*"]
        resources: [applicationsets]
        operations: [UPDATE]
      - apiGroups: [{{ include "fleetstep.engineGroup" . }}]
        apiVersions: ["*"]
        resources: [applications]
        operations: [UPDATE]
  matchConditions:
    - name: signed
      expression: >-
        object.metadata.?annotations[?'fleetstep.dev/commands'].orValue('') !=
        oldObject.metadata.?annotations[?'fleetstep.dev/commands'].orValue('')
    - name: served
      expression: {{ include "fleetstep.served" . }}
  {{- with .Values.admissionPolicy.exemptUsers }}
    - name: not-exempt
      expression: {{ printf "!(request.userInfo.username in %s)" (toJson .) | quote }}
  {{- end }}
  variables:
    {{- range $name, $object := dict "before" "oldObject" "after" "object" }}
    - name: {{ $name }}
      expression: >-
        {{ $object }}.metadata.?annotations[?'fleetstep.dev/commands'].orValue('').split('\n')
    {{- end }}
  validations:
    - expression: >-
        variables.after.all(line, line == '' || line in variables.before || line.startsWith(request.userInfo.username + '\t'))
      reason: Forbidden
      messageExpression: >-
        'a new line of the annotation fleetstep.dev/commands must begin with ' + request.userInfo.username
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
