version: 1
recipes:
  - group: shop.example
    kinds: [Cache]
    operator: {name: the cache operator, version: 2.4.0}
    makes:
      - controller: StatefulSet
        name: ${'cache-' + object.metadata.name}
        replicas: ${object.spec.?size.orValue(1)}
        template:
          metadata:
            labels: {app: cache}
          spec:
            securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
            containers:
              - name: cache
                image: registry.example/cache:7
                securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
        fields:
          - {from: object.spec.podSecurityContext, to: spec.securityContext}
          - {from: object.spec.resources, container: cache, to: resources}
          - when: object.spec.?tuneKernel.orValue(false)
            init-container: tune
            merge: {image: registry.example/tune:7, securityContext: {privileged: true}}
