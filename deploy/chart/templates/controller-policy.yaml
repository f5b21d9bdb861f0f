{{- if .Values.controller.enabled }}
{{- $it := dict "root" $ "part" "controller" }}
# Nobody gains through a grant what they could not grant, or remove, themselves.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "clearance.clusterMetadata" $it | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [clearance.dev]
        apiVersions: ["*"]
        resources: [sccgrants]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: changes-the-spec
      expression: oldObject == null || object.spec != oldObject.spec
  variables:
    - name: rbac
      expression: authorizer.group('rbac.authorization.k8s.io')
    - name: sccs
      expression: authorizer.group('security.openshift.io').resource('securitycontextconstraints')
    - name: decision
      expression: >-
        has(object.spec.scc) ?
        variables.sccs.namespace(request.namespace).name(object.spec.scc).check('use') :
        variables.rbac.resource('clusterroles').namespace(request.namespace).name(object.spec.clusterRole).check('bind')
  validations:
    - expression: "!has(object.spec.scc) || variables.decision.allowed()"
      messageExpression: "'to grant SCC ' + object.spec.scc + ', its author must hold `use` on it'"
      reason: Forbidden
    - expression: "!has(object.spec.clusterRole) || variables.decision.allowed()"
      messageExpression: "'to grant ClusterRole ' + object.spec.clusterRole + ', its author must hold `bind` on it'"
      reason: Forbidden
    # Or an account could renew its own grant for ever. RBAC's reason names the binding that allowed the request.
    - expression: >-
        !variables.decision.reason().matches('allowed by RoleBinding "clearance:(scc|role):')
      message: the author holds this through a grant, and so cannot grant or extend it
      reason: Forbidden
    - expression: >-
        size(object.spec.?adopt.?roleBindings.orValue([])) == 0 ||
        variables.rbac.resource('rolebindings').namespace(request.namespace).check('delete').allowed()
      message: to adopt RoleBindings, the author must hold `delete` on rolebindings
      reason: Forbidden
    - expression: >-
        size(object.spec.?adopt.?roles.orValue([])) == 0 ||
        variables.rbac.resource('roles').namespace(request.namespace).check('delete').allowed()
      message: to adopt Roles, the author must hold `delete` on roles
      reason: Forbidden
    - expression: >-
        !object.spec.?adopt.?sccUser.orValue(false) ||
        variables.sccs.name(object.spec.scc).check('update').allowed()
      message: to adopt an entry of the SCC's users, the author must hold `update` on the SCC
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "clearance.clusterMetadata" $it | nindent 2 }}
spec:
  policyName: {{ include "clearance.name" $it }}
  validationActions: [Deny]
{{- end }}
