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
