---
# Source: clearance/crds/sccgrants.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sccgrants.clearance.dev
spec:
  group: clearance.dev
  scope: Namespaced
  names: {kind: SccGrant, plural: sccgrants, singular: sccgrant}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Account, type: string, jsonPath: .spec.serviceAccount}
        - {name: SCC, type: string, jsonPath: .spec.scc}
        - {name: Role, type: string, jsonPath: .spec.clusterRole}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Expires, type: string, jsonPath: .spec.expiresAt}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Lets a service account use an SCC, or hold a ClusterRole, in its own namespace.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [serviceAccount]
              x-kubernetes-validations:
                - rule: has(self.scc) != has(self.clusterRole)
                  message: name exactly one of scc and clusterRole
                - rule: has(self.scc) == has(oldSelf.scc)
                  message: what is granted cannot change; create another grant
                - rule: has(self.scc) || !has(self.adopt) || !has(self.adopt.sccUser) || !self.adopt.sccUser
                  message: adopt.sccUser needs scc
              properties:
                serviceAccount:
                  description: A service account in the grant's namespace.
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: cannot change; create another grant}
                scc:
                  description: The SCC that it may use.
                  type: string
                  maxLength: 200
                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: cannot change; create another grant}
                clusterRole:
                  description: The ClusterRole that it holds, one of those that the administrator has listed.
                  type: string
                  maxLength: 200
                  pattern: ^[A-Za-z0-9][-A-Za-z0-9._:]*$
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: cannot change; create another grant}
                expiresAt:
                  description: When the access ends. The grant itself stays.
                  type: string
                  format: date-time
                  pattern: ^[2-8][0-9]{3}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,9})?(Z|[+-][01][0-9]:[0-5][0-9])$
                adopt:
                  description: Older ways to the same access, which are removed once this grant is in force.
                  type: object
                  properties:
                    roleBindings:
                      description: RoleBindings to take the service account out of. One with no subject left is deleted.
                      type: array
                      maxItems: 16
                      items: {type: string, maxLength: 253, pattern: "^[A-Za-z0-9][-A-Za-z0-9._:]*$"}
                    roles:
                      description: Roles to delete once no RoleBinding uses them.
                      type: array
                      maxItems: 16
                      items: {type: string, maxLength: 253, pattern: "^[A-Za-z0-9][-A-Za-z0-9._:]*$"}
                    sccUser:
                      description: Whether to take the service account out of the SCC's `users`.
                      type: boolean
            status:
              type: object
              properties:
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}

---
# Source: clearance/templates/controller.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  namespace: "clearance"
  name: clearance-controller
  labels:
    app.kubernetes.io/name: clearance
    app.kubernetes.io/instance: "clearance"
    app.kubernetes.io/component: controller
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: clearance
      app.kubernetes.io/instance: "clearance"
      app.kubernetes.io/component: controller
---
# Source: clearance/templates/webhook-rbac.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  namespace: "clearance"
  name: clearance-webhook
  labels:
    app.kubernetes.io/name: clearance
    app.kubernetes.io/instance: "clearance"
    app.kubernetes.io/component: webhook
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: clearance
      app.kubernetes.io/instance: "clearance"
      app.kubernetes.io/component: webhook
---
# Source: clearance/templates/controller.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: "clearance"
  name: clearance-controller
  labels:
    app.kubernetes.io/name: clearance
    app.kubernetes.io/instance: "clearance"
    app.kubernetes.io/component: controller
---
# Source: clearance/templates/webhook-rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: "clearance"
  name: clearance-webhook
  labels:
    app.kubernetes.io/name: clearance
    app.kubernetes.io/instance: "clearance"
    app.kubernetes.io/component: webhook
---
# Source: clearance/templates/webhook.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: "clearance"
  name: clearance-webhook
  labels:
    app.kubernetes.io/name: clearance
    app.kubernetes.io/instance: "clearance"
    app.kubernetes.io/component: webhook
data:
  config.yaml: |-
    version: 1
    webhook:
      mode: warn
---
# Source: clearance/templates/controller.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: clearance-controller
  labels:
    app.kubernetes.io/name: clearance
    app.kubernetes.io/instance: "clearance"
    app.kubernetes.io/component: controller
  annotations:
    waive.clearance.dev/operator-missing-finalizers: the controller sets no owner references
rules:
  - apiGroups: [clearance.dev]
    resources: [sccgrants]
    verbs: [list, watch, patch]
  - apiGroups: [clearance.dev]
    resources: [sccgrants/status]
    verbs: [patch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: ["nonroot-v2"]
    verbs: [use]
---
# Source: clearance/templates/webhook-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: clearance-webhook
  labels:
    app.kubernetes.io/name: clearance
    app.kubernetes.io/instance: "clearance"
    app.kubernetes.io/component: webhook
rules:
  - apiGroups: [""]
    resources: [namespaces, persistentvolumeclaims, persistentvolumes]
    verbs: [get, list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csidrivers]
    verbs: [list, watch]
  # To tell which SCC a template's pods will get, and so which fsGroup.
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    verbs: [list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings, clusterroles, clusterrolebindings]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [list, watch]

---
# Source: clearance/templates/controller.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: clearance-controller
  labels:
    app.kubernetes.io/name: clearance
    app.kubernetes.io/instance: "clearance"
    app.kubernetes.io/component: controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: clearance-controller}
subjects:
  - {kind: ServiceAccount, namespace: "clearance", name: clearance-controller}
---
# Source: clearance/templates/webhook-rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: clearance-webhook
  labels:
    app.kubernetes.io/name: clearance
    app.kubernetes.io/instance: "clearance"
    app.kubernetes.io/component: webhook
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: clearance-webhook}
subjects:
  - {kind: ServiceAccount, namespace: "clearance", name: clearance-webhook}
---
# Source: clearance/templates/controller.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  namespace: "clearance"
  name: clearance-controller
  labels:
    app.kubernetes.io/name: clearance
    app.kubernetes.io/instance: "clearance"
    app.kubernetes.io/component: controller
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [clearance-controller]
    verbs: [get, update]
---
# Source: clearance/templates/controller.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  namespace: "clearance"
  name: clearance-controller
  labels:
    app.kubernetes.io/name: clearance
    app.kubernetes.io/instance: "clearance"
    app.kubernetes.io/component: controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: clearance-controller}
subjects:
  - {kind: ServiceAccount, namespace: "clearance", name: clearance-controller}

---
# Source: clearance/templates/webhook.yaml
apiVersion: v1
kind: Service
metadata:
  namespace: "clearance"
  name: clearance-webhook
  labels:
    app.kubernetes.io/name: clearance
    app.kubernetes.io/instance: "clearance"
    app.kubernetes.io/component: webhook
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: clearance-webhook
spec:
  selector:
    app.kubernetes.io/name: clearance
    app.kubernetes.io/instance: "clearance"
    app.kubernetes.io/component: webhook
  ports:
    - {name: https, port: 443, targetPort: https}
---
# Source: clearance/templates/controller.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: "clearance"
  name: clearance-controller
  labels:
    app.kubernetes.io/name: clearance
    app.kubernetes.io/instance: "clearance"
    app.kubernetes.io/component: controller
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: clearance
      app.kubernetes.io/instance: "clearance"
      app.kubernetes.io/component: controller
  template:
    metadata:
      labels:
        app.kubernetes.io/name: clearance
        app.kubernetes.io/instance: "clearance"
        app.kubernetes.io/component: controller
      annotations:
        # The controller may use wider SCCs in order to grant them, and must not run under one.
        openshift.io/required-scc: restricted-v2
    spec:
      serviceAccountName: clearance-controller
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: clearance
              app.kubernetes.io/instance: "clearance"
              app.kubernetes.io/component: controller
      containers:
        - name: controller
          image: "clearance:0.1.0"
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources: {"requests":{"cpu":"10m","memory":"32Mi"}}
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: HTTP}
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: HTTP}
            periodSeconds: 2
          args:
            - controller
            - --log-level=info
---
# Source: clearance/templates/webhook.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  namespace: "clearance"
  name: clearance-webhook
  labels:
    app.kubernetes.io/name: clearance
    app.kubernetes.io/instance: "clearance"
    app.kubernetes.io/component: webhook
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: clearance
      app.kubernetes.io/instance: "clearance"
      app.kubernetes.io/component: webhook
  template:
    metadata:
      labels:
        app.kubernetes.io/name: clearance
        app.kubernetes.io/instance: "clearance"
        app.kubernetes.io/component: webhook
      annotations:
        clearance.dev/checksum: "58c43ebdca3b14e391a652221126c7ab029f29392579f944acf6b1481178c0a7"
        # The controller may use wider SCCs in order to grant them, and must not run under one.
        openshift.io/required-scc: restricted-v2
    spec:
      serviceAccountName: clearance-webhook
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: clearance
              app.kubernetes.io/instance: "clearance"
              app.kubernetes.io/component: webhook
      containers:
        - name: webhook
          image: "clearance:0.1.0"
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources: {"requests":{"cpu":"50m","memory":"64Mi"}}
          ports:
            - {name: https, containerPort: 8443}
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 2
          args:
            - serve
            - --tls-cert=/etc/clearance/tls/tls.crt
            - --tls-key=/etc/clearance/tls/tls.key
            - --config=/etc/clearance/config/config.yaml
            - --log-level=info
          volumeMounts:
            - {name: tls, mountPath: /etc/clearance/tls, readOnly: true}
            - {name: config, mountPath: /etc/clearance/config, readOnly: true}
      volumes:
        - {name: tls, secret: {secretName: clearance-webhook}}
        - {name: config, configMap: {name: clearance-webhook}}

---
# Source: clearance/templates/webhook-registration.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: clearance-webhook
  labels:
    app.kubernetes.io/name: clearance
    app.kubernetes.io/instance: "clearance"
    app.kubernetes.io/component: webhook
  annotations:
    service.beta.openshift.io/inject-cabundle: "true"
webhooks:
  - name: workloads.clearance.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    timeoutSeconds: 5
    failurePolicy: Ignore
    clientConfig:
      service: {namespace: "clearance", name: clearance-webhook, path: /validate}
    # The webhook's own pods and the cluster's start whether or not it answers.
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["kube-system","clearance"]
        - {key: openshift.io/run-level, operator: NotIn, values: ["0", "1"]}
    rules:
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: ["pods","pods/ephemeralcontainers","replicationcontrollers"]
        operations: [CREATE, UPDATE]
      - apiGroups: ["apps"]
        apiVersions: ["*"]
        resources: ["deployments","replicasets","statefulsets","daemonsets"]
        operations: [CREATE, UPDATE]
      - apiGroups: ["apps.openshift.io"]
        apiVersions: ["*"]
        resources: ["deploymentconfigs"]
        operations: [CREATE, UPDATE]
      - apiGroups: ["argoproj.io"]
        apiVersions: ["*"]
        resources: ["rollouts"]
        operations: [CREATE, UPDATE]
      - apiGroups: ["batch"]
        apiVersions: ["*"]
        resources: ["jobs","cronjobs"]
        operations: [CREATE, UPDATE]

---
# Source: clearance/templates/controller-policy.yaml
# Nobody gains through a grant what they could not grant, or remove, themselves.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: clearance-controller
  labels:
    app.kubernetes.io/name: clearance
    app.kubernetes.io/instance: "clearance"
    app.kubernetes.io/component: controller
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
# Source: clearance/templates/controller-policy.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: clearance-controller
  labels:
    app.kubernetes.io/name: clearance
    app.kubernetes.io/instance: "clearance"
    app.kubernetes.io/component: controller
spec:
  policyName: clearance-controller
  validationActions: [Deny]
