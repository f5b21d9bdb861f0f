- group: monitoring.coreos.com
  kinds: [Prometheus, PrometheusAgent]
  operator: &operator {name: the Prometheus operator, version: 0.93.0, image: prometheus-operator}
  variables:
    isAgent: object.kind == 'PrometheusAgent'
    isDaemon: variables.isAgent && object.spec.?mode.orValue('') == 'DaemonSet'
    name: "(variables.isAgent ? 'prom-agent-' : 'prometheus-') + object.metadata.name"
    version: object.spec.?version.orValue('3.13.1').replace('v', '')
    data: &data object.spec.?storage.volumeClaimTemplate.metadata.name.orValue(variables.name + '-db')
    hasClaim: &hasClaim has(object.spec.storage) && !has(object.spec.storage.emptyDir) && !has(object.spec.storage.ephemeral)
    subPath: "has(object.spec.storage) && !object.spec.storage.?disableMountSubPath.orValue(false) ? 'prometheus-db' : null"
    # Each Secret and ConfigMap that the resource lists, with the name of its volume.
    secrets: &secrets >-
      object.spec.?secrets.orValue([]).map(name, {'name': name, 'volume':
      ('secret-' + name).lowerAscii().findAll('[-a-z0-9]+').join('-').find('^.{0,62}[a-z0-9]')})
    configMaps: &configMaps >-
      object.spec.?configMaps.orValue([]).map(name, {'name': name, 'volume':
      ('configmap-' + name).lowerAscii().findAll('[-a-z0-9]+').join('-').find('^.{0,62}[a-z0-9]')})
    rules: "variables.isAgent ? [] : [0, 1, 2].map(number, variables.name + '-rulefiles-' + string(number))"
    hasLog: "[object.spec.?scrapeFailureLogFile.or(object.spec.?queryLogFile).orValue('')].exists(file, file != '' && !file.contains('/'))"
    isLocal: &isLocal object.spec.?listenLocal.orValue(false)
    port: &port object.spec.?portName.orValue('web')
  makes:
    - &server
      when: "!variables.isDaemon"
      controller: StatefulSet
      name: ${variables.name}
      replicas: ${object.spec.?replicas.orValue(1) * object.spec.?shards.orValue(1)}
      volume-claim-templates: &claims >-
        ${!variables.hasClaim ? null : [{'metadata': {'name': variables.data}, 'spec': cel.bind(own,
        object.spec.storage.?volumeClaimTemplate.spec.orValue({}), {'accessModes': own.?accessModes.orValue(['ReadWriteOnce']),
        ?'resources': own.?resources, ?'storageClassName': own.?storageClassName, ?'volumeName': own.?volumeName,
        ?'volumeMode': own.?volumeMode, ?'selector': own.?selector})}]}
      template:
        metadata:
          labels:
            app.kubernetes.io/name: "${variables.isAgent ? 'prometheus-agent' : 'prometheus'}"
            app.kubernetes.io/instance: ${object.metadata.name}
            app.kubernetes.io/managed-by: prometheus-operator
            app.kubernetes.io/version: ${variables.version}
            operator.prometheus.io/name: ${object.metadata.name}
            operator.prometheus.io/shard: "${variables.isDaemon ? null : '0'}"
            prometheus: "${variables.isAgent ? null : object.metadata.name}"
        spec:
          automountServiceAccountToken: true
          shareProcessNamespace: ${object.spec.?reloadStrategy.orValue('') == 'ProcessSignal'}
          initContainers:
            - &reloader
              name: init-config-reloader
              image: quay.io/prometheus-operator/prometheus-config-reloader:v0.93.0
              command: [/bin/prometheus-config-reloader]
              ports: [{name: reloader-init, containerPort: 8081}]
              resources: {requests: {cpu: 10m, memory: 50Mi}, limits: {cpu: 10m, memory: 50Mi}}
              securityContext: &confined {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
              volumeMounts:
                - {name: config, mountPath: /etc/prometheus/config}
                - {name: config-out, mountPath: /etc/prometheus/config_out}
                - "${has(object.spec.web) ? {'name': 'web-config', 'mountPath': '/etc/prometheus/web_config/web-config.yaml', 'subPath': 'web-config.yaml', 'readOnly': true} : null}"
                - "${variables.rules.map(name, {'name': name, 'mountPath': '/etc/prometheus/rules/' + name})}"
          containers:
            - name: prometheus
              image: ${object.spec.?baseImage.orValue('quay.io/prometheus/prometheus') + ':' + object.spec.?tag.orValue('v' + variables.version)}
              ports: "${variables.isLocal ? null : [{'name': variables.port, 'containerPort': 9090}]}"
              securityContext: *confined
              startupProbe: &ready {httpGet: {path: /-/ready, port: 9090}, timeoutSeconds: 3}
              readinessProbe: *ready
              livenessProbe: {httpGet: {path: /-/healthy, port: 9090}, timeoutSeconds: 3}
              volumeMounts:
                - {name: config-out, mountPath: /etc/prometheus/config_out, readOnly: true}
                - {name: tls-assets, mountPath: /etc/prometheus/certs, readOnly: true}
                - "${variables.isDaemon ? null : {'name': variables.data, 'mountPath': '/prometheus', 'subPath': variables.subPath}}"
                - "${variables.secrets.map(one, {'name': one.volume, 'mountPath': '/etc/prometheus/secrets/' + one.name, 'readOnly': true})}"
                - "${variables.configMaps.map(one, {'name': one.volume, 'mountPath': '/etc/prometheus/configmaps/' + one.name, 'readOnly': true})}"
                - "${variables.rules.map(name, {'name': name, 'mountPath': '/etc/prometheus/rules/' + name, 'readOnly': true})}"
                - "${variables.hasLog ? {'name': 'log-file', 'mountPath': '/var/log/prometheus'} : null}"
                - {name: web-config, mountPath: /etc/prometheus/web_config/web-config.yaml, subPath: web-config.yaml, readOnly: true}
            - <<: *reloader
              name: config-reloader
              ports: &reloaderPorts "${variables.isLocal ? null : [{'name': 'reloader-web', 'containerPort': 8080}]}"
          volumes:
            - {name: config, secret: {secretName: "${variables.name}"}}
            - &certificates {name: tls-assets, projected: {sources: [{secret: {name: "${variables.name + '-tls-assets-0'}"}}]}}
            - &configOut {name: config-out, emptyDir: {medium: Memory}}
            - &secretVolumes "${variables.secrets.map(one, {'name': one.volume, 'secret': {'secretName': one.name}})}"
            - &configMapVolumes "${variables.configMaps.map(one, {'name': one.volume, 'configMap': {'name': one.name}})}"
            - "${variables.hasLog ? {'name': 'log-file', 'emptyDir': {}} : null}"
            - &ruleVolumes "${variables.rules.map(name, {'name': name, 'configMap': {'name': name, 'optional': true}})}"
            - &webConfig {name: web-config, secret: {secretName: "${variables.name + '-web-config'}"}}
      fields:
        - when: has(object.spec.thanos)
          to: spec
          merge:
            containers:
              - name: thanos-sidecar
                image: ${object.spec.thanos.?image.orValue('quay.io/thanos/thanos:' + object.spec.thanos.?version.orValue('v0.42.2'))}
                ports: [{name: http, containerPort: 10902}, {name: grpc, containerPort: 10901}]
                securityContext: *confined
                volumeMounts:
                  - "${object.spec.thanos.?volumeMounts.orValue([]).map(one, {'name': one.name, 'mountPath': one.mountPath})}"
                  - >-
                    ${has(object.spec.thanos.objectStorageConfig) || has(object.spec.thanos.objectStorageConfigFile)
                    ? {'name': variables.data, 'mountPath': '/prometheus', 'subPath': variables.subPath} : null}
                  - {name: thanos-prometheus-http-client-file, mountPath: /etc/thanos/config}
            volumes:
              - {name: thanos-prometheus-http-client-file, secret: {secretName: "${variables.name + '-thanos-prometheus-http-client-file'}"}}
        - {when: has(object.spec.thanos), from: object.spec.thanos.resources, container: thanos-sidecar, to: resources}
        - when: "!variables.isDaemon && !variables.hasClaim"
          to: spec.volumes
          merge: &dataVolume
            - name: "${variables.name + (object.kind == 'ThanosRuler' ? '-data' : '-db')}"
              emptyDir: "${object.spec.?storage.emptyDir.orValue(has(object.spec.storage) ? null : {})}"
              ephemeral: "${object.spec.?storage.emptyDir.hasValue() ? null : object.spec.?storage.ephemeral}"
        - {from: object.spec, container: prometheus, only: [image, imagePullPolicy, resources, volumeMounts]}
        - &metadata {from: object.spec.podMetadata, to: metadata, only: [labels, annotations]}
        - &pod
          from: object.spec
          to: spec
          only:
            [securityContext, serviceAccountName, automountServiceAccountToken, hostNetwork, hostUsers, priorityClassName, schedulerName,
            nodeSelector, tolerations, affinity, imagePullSecrets, volumes, initContainers, containers]
    - <<: *server
      when: variables.isDaemon
      controller: DaemonSet
      replicas: 1
      volume-claim-templates: null

- group: monitoring.coreos.com
  kinds: [Alertmanager]
  operator: *operator
  variables:
    name: "'alertmanager-' + object.metadata.name"
    version: object.spec.?version.orValue('v0.33.1')
    data: *data
    hasClaim: *hasClaim
    secrets: *secrets
    configMaps: *configMaps
    isLocal: *isLocal
    port: *port
    templates: object.spec.?alertmanagerConfiguration.templates.orValue([])
    shared: >-
      (variables.templates.size() > 0 ? [{'name': 'notification-templates', 'mountPath': '/etc/alertmanager/templates', 'readOnly': true}] : [])
      + variables.secrets.map(one, {'name': one.volume, 'mountPath': '/etc/alertmanager/secrets/' + one.name, 'readOnly': true})
      + variables.configMaps.map(one, {'name': one.volume, 'mountPath': '/etc/alertmanager/configmaps/' + one.name, 'readOnly': true})
      + [{'name': 'web-config', 'mountPath': '/etc/alertmanager/web_config/web-config.yaml', 'subPath': 'web-config.yaml', 'readOnly': true}]
  makes:
    - controller: StatefulSet
      name: ${variables.name}
      replicas: ${object.spec.?replicas.orValue(1)}
      volume-claim-templates: *claims
      template:
        metadata:
          labels:
            app.kubernetes.io/name: alertmanager
            app.kubernetes.io/instance: ${object.metadata.name}
            app.kubernetes.io/managed-by: prometheus-operator
            app.kubernetes.io/version: ${variables.version.replace('v', '')}
            alertmanager: ${object.metadata.name}
        spec:
          initContainers:
            - <<: *reloader
              volumeMounts: &reloaderMounts
                - {name: config-volume, mountPath: /etc/alertmanager/config, readOnly: true}
                - {name: config-out, mountPath: /etc/alertmanager/config_out}
                - ${variables.shared}
          containers:
            - name: alertmanager
              image: ${object.spec.?baseImage.orValue('quay.io/prometheus/alertmanager') + ':' + object.spec.?tag.orValue(variables.version)}
              ports:
                - "${variables.isLocal ? null : {'name': variables.port, 'containerPort': 9093}}"
                - {name: mesh-tcp, containerPort: 9094}
                - {name: mesh-udp, containerPort: 9094, protocol: UDP}
              resources: &memory {requests: {memory: 200Mi}}
              securityContext: *confined
              readinessProbe: "${variables.isLocal ? null : {'httpGet': {'path': '/-/ready', 'port': variables.port}}}"
              livenessProbe: "${variables.isLocal ? null : {'httpGet': {'path': '/-/healthy', 'port': variables.port}}}"
              volumeMounts:
                - {name: config-volume, mountPath: /etc/alertmanager/config}
                - {name: config-out, mountPath: /etc/alertmanager/config_out, readOnly: true}
                - {name: tls-assets, mountPath: /etc/alertmanager/certs, readOnly: true}
                - name: ${variables.data}
                  mountPath: /alertmanager
                  subPath: "${has(object.spec.storage) && !object.spec.storage.?disableMountSubPath.orValue(false) ? 'alertmanager-db' : null}"
                - ${variables.shared}
                - {name: cluster-tls-config, mountPath: /etc/alertmanager/cluster_tls_config/cluster-tls-config.yaml, subPath: cluster-tls-config.yaml, readOnly: true}
            - {<<: *reloader, name: config-reloader, ports: *reloaderPorts, volumeMounts: *reloaderMounts}
          volumes:
            - {name: config-volume, secret: {secretName: "${variables.name + '-generated'}"}}
            - *certificates
            - *configOut
            - >-
              ${variables.templates.size() == 0 ? null : {'name': 'notification-templates', 'projected': {'sources':
              variables.templates.map(one, one.transformMap(kind, own, {'name': own.name, 'items': [{'key': own.key, 'path': own.key}]}))}}}
            - *secretVolumes
            - *configMapVolumes
            - *webConfig
            - {name: cluster-tls-config, secret: {secretName: "${variables.name + '-cluster-tls-config'}"}}
      fields:
        - {when: "!variables.hasClaim", to: spec.volumes, merge: *dataVolume}
        - {from: object.spec, container: alertmanager, only: [image, imagePullPolicy, resources, volumeMounts]}
        - *metadata
        - *pod

- group: monitoring.coreos.com
  kinds: [ThanosRuler]
  operator: *operator
  variables:
    name: "'thanos-ruler-' + object.metadata.name"
    version: object.spec.?version.orValue('v0.42.2')
    data: object.spec.?storage.volumeClaimTemplate.metadata.name.orValue(variables.name + '-data')
    hasClaim: *hasClaim
    isLocal: *isLocal
    port: *port
    rules: "[variables.name + '-rulefiles-0']"
    # Each key of a Secret that configures it, by the name of its volume.
    keys: >-
      [{'volume': 'remote-write-config', 'from': {'name': variables.name + '-config', 'key': 'remote-write.yaml'}}]
      + [['query-config', 'queryConfig'], ['alertmanager-config', 'alertmanagersConfig'], ['objstorage-config', 'objectStorageConfig'],
      ['tracing-config', 'tracingConfig'], ['alertrelabel-config', 'alertRelabelConfigs']]
      .filter(one, one[1] in object.spec && !(one[1].replace('Configs', 'Config') + 'File' in object.spec))
      .map(one, {'volume': one[0], 'from': object.spec[one[1]]})
  makes:
    - controller: StatefulSet
      name: ${variables.name}
      replicas: ${object.spec.?replicas.orValue(1)}
      volume-claim-templates: *claims
      template:
        metadata:
          labels:
            app.kubernetes.io/name: thanos-ruler
            app.kubernetes.io/instance: ${object.metadata.name}
            app.kubernetes.io/managed-by: prometheus-operator
            app.kubernetes.io/version: ${variables.version.replace('v', '')}
            thanos-ruler: ${object.metadata.name}
        spec:
          containers:
            - name: thanos-ruler
              image: ${'quay.io/thanos/thanos:' + variables.version}
              ports:
                - {name: grpc, containerPort: 10901}
                - "${variables.isLocal ? null : {'name': variables.port, 'containerPort': 10902}}"
              resources: *memory
              securityContext: *confined
              volumeMounts:
                - "${variables.keys.map(one, {'name': one.volume, 'mountPath': '/etc/thanos/config/' + one.volume, 'readOnly': true})}"
                - {name: tls-assets, mountPath: /etc/thanos/certs, readOnly: true}
                - &rulerWeb {name: web-config, mountPath: /etc/thanos/web_config/web-config.yaml, subPath: web-config.yaml, readOnly: true}
                - {name: "${variables.data}", mountPath: /thanos/data}
                - "${variables.rules.map(name, {'name': name, 'mountPath': '/etc/thanos/rules/' + name, 'readOnly': true})}"
            - <<: *reloader
              name: config-reloader
              ports: *reloaderPorts
              volumeMounts: ["${variables.rules.map(name, {'name': name, 'mountPath': '/etc/thanos/rules/' + name})}", *rulerWeb]
          volumes:
            - "${variables.keys.map(one, {'name': one.volume, 'secret': {'secretName': one.from.name, 'items': [{'key': one.from.key, 'path': one.from.key}]}})}"
            - *certificates
            - *webConfig
            - *ruleVolumes
      fields:
        - {when: "!variables.hasClaim", to: spec.volumes, merge: *dataVolume}
        - {from: object.spec, container: thanos-ruler, only: [image, imagePullPolicy, resources, volumeMounts]}
        - *metadata
        - from: object.spec
          to: spec
          only:
            [securityContext, serviceAccountName, hostUsers, priorityClassName, schedulerName, nodeSelector, tolerations, affinity,
            imagePullSecrets, volumes, initContainers, containers]
