# The operator creates the instances' pods itself. The Job that initialises an instance has the same settings.
- group: postgresql.cnpg.io
  kinds: [Cluster]
  operator: &operator {name: CloudNativePG, version: 1.30.0, image: cloudnative-pg}
  variables:
    pod: object.metadata.name + '-1'
    account: optional.ofNonZeroValue(object.spec.?serviceAccountName.orValue('')).orValue(object.metadata.name)
    uid: optional.ofNonZeroValue(object.spec.?postgresUID.orValue(0)).orValue(26)
    gid: optional.ofNonZeroValue(object.spec.?postgresGID.orValue(0)).orValue(26)
    seccomp: "object.spec.?seccompProfile.orValue({'type': 'RuntimeDefault'})"
    tablespaces: >-
      object.spec.?tablespaces.orValue([]).map(one, one.name).sort().map(name, {'name': name, 'id':
      (name.startsWith('_') ? '1' + name.substring(1) : name).replace('$', '-').replace('_', '-').lowerAscii()})
    extensions: object.spec.?postgresql.extensions.orValue([])
    patch: object.metadata.?annotations[?'cnpg.io/podPatch'].orValue('')
  objects:
    - &account "${variables.account == object.metadata.name ? {'apiVersion': 'v1', 'kind': 'ServiceAccount', 'metadata': {'name': variables.account}} : null}"
  unknown:
    - when: object.spec.?plugins.orValue([]).exists(one, one.?enabled.orValue(true))
      what: the containers that its plugins add
    - when: variables.extensions.exists(one, !has(one.image))
      what: the extensions in its image catalog
  makes:
    - controller: Pod
      name: ${variables.pod}
      replicas: ${object.spec.?instances.orValue(1)}
      template:
        metadata:
          labels:
            cnpg.io/cluster: ${object.metadata.name}
            cnpg.io/instanceName: ${variables.pod}
            cnpg.io/podRole: instance
            app.kubernetes.io/name: postgresql
            app.kubernetes.io/instance: ${object.metadata.name}
            app.kubernetes.io/version: ${object.spec.?imageName.orValue('').find(':[0-9]+').replace(':', '').split(',').filter(one, one != '')[?0].orValue(string(object.spec.?imageCatalogRef.major.orValue(18)))}
            app.kubernetes.io/component: database
            app.kubernetes.io/managed-by: cloudnative-pg
          annotations: >-
            ${object.metadata.?annotations.orValue({}).transformMap(key, value,
            key in ['postgres', 'bootstrap-controller'].map(name, 'container.apparmor.security.beta.kubernetes.io/' + name), value)}
        spec:
          serviceAccountName: ${variables.account}
          initContainers:
            - &instance
              name: bootstrap-controller
              image: ghcr.io/cloudnative-pg/cloudnative-pg:1.30.0
              command: [/manager, bootstrap, /controller/manager]
              securityContext:
                # The resource's own replaces each of these two whole.
                seccompProfile: "${object.spec.?securityContext.seccompProfile.hasValue() ? null : variables.seccomp}"
                capabilities: "${object.spec.?securityContext.capabilities.hasValue() ? null : {'drop': ['ALL']}}"
                privileged: false
                runAsNonRoot: true
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
              volumeMounts:
                - {name: pgdata, mountPath: /var/lib/postgresql/data}
                - {name: scratch-data, mountPath: /run}
                - {name: scratch-data, mountPath: /controller}
                - {name: shm, mountPath: /dev/shm}
                - "${has(object.spec.walStorage) ? {'name': 'pg-wal', 'mountPath': '/var/lib/postgresql/wal'} : null}"
                - "${has(object.spec.projectedVolumeTemplate) ? {'name': 'projected', 'mountPath': '/projected'} : null}"
                - "${variables.tablespaces.map(one, {'name': 'tbs-' + one.id, 'mountPath': '/var/lib/postgresql/tablespaces/' + one.name})}"
                - "${variables.extensions.map(one, {'name': 'ext-' + one.name.replace('_', '-'), 'mountPath': '/extensions/' + one.name})}"
          containers:
            - <<: *instance
              name: postgres
              image: "${has(object.spec.imageCatalogRef) ? 'ghcr.io/cloudnative-pg/postgresql:' + string(object.spec.imageCatalogRef.major) : 'ghcr.io/cloudnative-pg/postgresql:18.4-system-trixie'}"
              command: [/controller/manager, instance, run]
              ports:
                - {name: postgresql, containerPort: 5432}
                - {name: metrics, containerPort: 9187}
                - {name: status, containerPort: 8000}
              startupProbe: {httpGet: {path: /startupz, port: 8000, scheme: HTTPS}, periodSeconds: 10, timeoutSeconds: 5}
              readinessProbe: {httpGet: {path: /readyz, port: 8000, scheme: HTTPS}, periodSeconds: 10, timeoutSeconds: 5}
              livenessProbe: {httpGet: {path: /healthz, port: 8000, scheme: HTTPS}, periodSeconds: 10, timeoutSeconds: 5}
          volumes:
            - {name: pgdata, persistentVolumeClaim: {claimName: "${variables.pod}"}}
            - name: scratch-data
              ephemeral: ${object.spec.?ephemeralVolumeSource}
              emptyDir: "${has(object.spec.ephemeralVolumeSource) ? null : {?'sizeLimit': object.spec.?ephemeralVolumesSizeLimit.temporaryData}}"
            - {name: shm, emptyDir: {medium: Memory, sizeLimit: "${object.spec.?ephemeralVolumesSizeLimit.shm}"}}
            - "${has(object.spec.walStorage) ? {'name': 'pg-wal', 'persistentVolumeClaim': {'claimName': variables.pod + '-wal'}} : null}"
            - "${variables.tablespaces.map(one, {'name': 'tbs-' + one.id, 'persistentVolumeClaim': {'claimName': variables.pod + '-tbs-' + one.id}})}"
            - "${object.spec.?projectedVolumeTemplate.optMap(own, {'name': 'projected', 'projected': own})}"
            - "${variables.extensions.map(one, {'name': 'ext-' + one.name.replace('_', '-'), 'image': one.?image.orValue({})})}"
      fields:
        # Where there are SCCs the operator leaves the pod's context to them, whatever the resource says.
        - when: "!params.openshift"
          to: spec.securityContext
          merge:
            runAsUser: ${variables.uid}
            runAsGroup: ${variables.gid}
            seccompProfile: "${object.spec.?podSecurityContext.seccompProfile.hasValue() ? null : variables.seccomp}"
            runAsNonRoot: "${has(object.spec.podSecurityContext) ? null : true}"
            fsGroup: "${has(object.spec.podSecurityContext) ? null : variables.gid}"
        - {when: "!params.openshift", from: object.spec.podSecurityContext, to: spec.securityContext}
        - {from: object.spec.securityContext, init-container: bootstrap-controller, to: securityContext}
        - {from: object.spec, init-container: bootstrap-controller, only: [resources, imagePullPolicy]}
        - {from: object.spec, container: postgres, only: [securityContext, resources, imagePullPolicy, env, envFrom]}
        - {from: object.spec.imageName, container: postgres, to: image}
        - {from: object.spec, to: spec, only: [priorityClassName, schedulerName, topologySpreadConstraints]}
        - {when: variables.account != object.metadata.name, from: object.spec.serviceAccountName, to: spec.serviceAccountName}
        - {from: object.spec.affinity, to: spec, only: [nodeSelector, tolerations]}
        - {when: "variables.patch != ''", json-patch: "${json.unmarshal(variables.patch)}"}
        - {from: object.spec.inheritedMetadata, to: metadata, only: [labels, annotations]}

# The security settings of a pooler are its Cluster's, and replace those of its own template.
- group: postgresql.cnpg.io
  kinds: [Pooler]
  operator: *operator
  reads:
    - {as: cluster, group: postgresql.cnpg.io, kind: Cluster, name: "${object.spec.?cluster.name}", namespace: "${object.metadata.namespace}"}
  variables:
    account: optional.ofNonZeroValue(object.spec.?serviceAccountName.orValue('')).orValue(object.metadata.name)
    cluster: object.spec.?cluster.name.orValue('')
    seccomp: "params.?cluster.spec.seccompProfile.orValue({'type': 'RuntimeDefault'})"
    own: params.?cluster.spec.securityContext.orValue({})
    context: >-
      {'seccompProfile': variables.seccomp, 'capabilities': {'drop': ['ALL']}, 'privileged': false, 'runAsNonRoot': true,
      'readOnlyRootFilesystem': true, 'allowPrivilegeEscalation': false}.transformMap(key, value, !(key in variables.own), value)
  objects: [*account]
  unknown:
    - when: "!has(params.cluster)"
      what: the security settings of its Cluster, which is not in the input
  makes:
    - controller: Deployment
      replicas: ${object.spec.?instances.orValue(1)}
      template:
        spec:
          containers:
            - name: pgbouncer
              image: ${object.spec.?pgbouncer.image.orValue('ghcr.io/cloudnative-pg/pgbouncer:1.25.1')}
              command: [/controller/manager, pgbouncer, run]
              ports: [{name: pgbouncer, containerPort: 5432}, {name: metrics, containerPort: 9127}]
              readinessProbe: {tcpSocket: {port: 5432}, timeoutSeconds: 5}
      fields:
        - {from: object.spec.template}
        - merge:
            spec:
              securityContext: {$patch: delete}
              initContainers: [{name: bootstrap-controller}]
        - {container: pgbouncer, merge: &cleared {securityContext: {$patch: delete}}}
        - {init-container: bootstrap-controller, merge: *cleared}
        - merge:
            metadata:
              labels:
                cnpg.io/poolerName: ${object.metadata.name}
                cnpg.io/cluster: ${variables.cluster}
                cnpg.io/podRole: pooler
                app.kubernetes.io/name: postgresql
                app.kubernetes.io/instance: ${variables.cluster}
                app.kubernetes.io/component: pooler
                app.kubernetes.io/managed-by: cloudnative-pg
            spec:
              serviceAccountName: ${variables.account}
              securityContext: "${params.openshift ? null : {'runAsNonRoot': true, 'runAsUser': 998, 'runAsGroup': 996, 'fsGroup': 996, 'seccompProfile': variables.seccomp}}"
              initContainers:
                - name: bootstrap-controller
                  image: ghcr.io/cloudnative-pg/cloudnative-pg:1.30.0
                  command: [/manager, bootstrap, /controller/manager]
                  resources: ${object.spec.?template.spec.resources}
                  securityContext: ${variables.context}
                  volumeMounts: &scratch [{name: scratch-data, mountPath: /controller}]
              containers: [{name: pgbouncer, securityContext: "${variables.context}", volumeMounts: *scratch}]
              volumes:
                - {name: ca, secret: {secretName: "${params.?cluster.spec.certificates.serverCASecret.orValue(variables.cluster + '-ca')}"}}
                - {name: server-tls, secret: {secretName: "${params.?cluster.spec.certificates.serverTLSSecret.orValue(variables.cluster + '-server')}"}}
                - {name: scratch-data, emptyDir: {}}
        - {container: pgbouncer, to: securityContext, merge: "${variables.own}"}
        - {init-container: bootstrap-controller, to: securityContext, merge: "${variables.own}"}
