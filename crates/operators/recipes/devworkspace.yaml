- group: workspace.devfile.io
  kinds: [DevWorkspace]
  operator: {name: the DevWorkspace operator, version: 0.42.0, image: devworkspace-controller}
  reads:
    - {as: config, group: controller.devfile.io, kind: DevWorkspaceOperatorConfig, name: devworkspace-operator-config}
  variables:
    own: object.spec.?template.orValue({})
    attributes: variables.own.?attributes.orValue({})
    components: variables.own.?components.orValue([])
    config: params.?config.config.workspace.orValue({})
    # The operator makes the ID of the resource's UID, so until then the name stands for it.
    id: object.?status.devworkspaceId.orValue('workspace-' + object.metadata.name.replace('.', '-').find('^.{0,39}[a-z0-9]'))
    account: variables.config.?serviceAccount.serviceAccountName.orValue(variables.id + '-sa')
    scc: variables.attributes[?'controller.devfile.io/scc'].orValue('')
    storage: variables.attributes[?'controller.devfile.io/storage-type'].orValue('per-user')
    claim: "variables.storage == 'per-workspace' ? 'storage-' + variables.id : variables.config.?pvcName.orValue('claim-devworkspace')"
    clones: >-
      (variables.own.?projects.orValue([]) + variables.own.?dependentProjects.orValue([]) != []
      || 'controller.devfile.io/use-starter-project' in variables.attributes)
      && variables.attributes[?'controller.devfile.io/project-clone'].orValue('') != 'disable'
    # The volumes of the devfile, and those of them that lie on the claim.
    volumes: >-
      variables.components.filter(one, has(one.volume)) + (!variables.components.exists(one, has(one.volume) && one.name == 'projects')
      && (variables.clones || variables.components.exists(one, has(one.container) && one.container.?mountSources.orValue(true)))
      ? [{'name': 'projects', 'volume': {}}] : [])
    stored: >-
      variables.volumes.filter(one, !(variables.storage in ['ephemeral', 'async']) && !one.volume.?ephemeral.orValue(false))
      .map(one, one.name)
    folder: "variables.storage == 'per-workspace' ? '' : variables.id + '/'"
    # A component that a command applies before the start is an init container, and another too if other commands use it.
    preStart: variables.own.?events.preStart.orValue([])
    uses: >-
      variables.own.?commands.orValue([]).map(one, {'isInit': one.id in variables.preStart,
      'component': one.?apply.component.or(one.?exec.component).orValue('')})
    init: variables.uses.filter(one, one.isInit).map(one, one.component)
    onlyInit: variables.init.filter(name, !variables.uses.exists(one, !one.isInit && one.component == name))
    overrides: variables.components.map(one, one.?attributes.orValue({})) + [variables.attributes]
  objects:
    - {apiVersion: v1, kind: ServiceAccount, metadata: {name: "${variables.account}"}}
    - >-
      ${variables.scc == '' ? [] : [{'apiVersion': 'rbac.authorization.k8s.io/v1', 'kind': 'Role',
      'metadata': {'name': 'devworkspace-use-' + variables.scc}, 'rules': [{'apiGroups': ['security.openshift.io'],
      'resources': ['securitycontextconstraints'], 'resourceNames': [variables.scc], 'verbs': ['use']}]},
      {'apiVersion': 'rbac.authorization.k8s.io/v1', 'kind': 'RoleBinding', 'metadata': {'name': 'devworkspace-use-' + variables.scc},
      'roleRef': {'kind': 'Role', 'name': 'devworkspace-use-' + variables.scc},
      'subjects': [{'kind': 'ServiceAccount', 'name': variables.account}]}]}
  unknown:
    - when: has(object.spec.contributions) || has(variables.own.parent) || variables.components.exists(one, has(one.plugin))
      what: the containers of its parent, plugins and contributions
    - when: variables.storage == 'async' || variables.config.?persistUserHome.enabled.orValue(false) || has(variables.config.initContainers)
      what: the containers that the operator's configuration and its storage type add
    - when: "'controller.devfile.io/devworkspace-config' in variables.attributes"
      what: the DevWorkspaceOperatorConfig that it names
      may: fill
    - when: >-
        !params.openshift && variables.overrides.exists(one,
        cel.bind(own, one[?'container-overrides'].securityContext.orValue({}), own.?privileged.orValue(false)
        || own.?allowPrivilegeEscalation.orValue(false) || !own.?runAsNonRoot.orValue(true) || own.?runAsUser.orValue(1) == 0
        || own.?procMount.orValue('') == 'Unmasked' || own.?capabilities.add.hasValue())
        || cel.bind(own, one[?'pod-overrides'].spec.orValue({}), ['hostNetwork', 'hostPID', 'hostIPC'].exists(key, own[?key].orValue(false))
        || !own.?securityContext.runAsNonRoot.orValue(true) || own.?securityContext.runAsUser.orValue(1) == 0
        || own.?volumes.orValue([]).exists(volume, has(volume.hostPath))))
      what: whether the operator is configured to allow its overrides, which by default it refuses
  makes:
    - controller: Deployment
      name: ${variables.id}
      replicas: "${object.spec.?started.orValue(false) ? 1 : 0}"
      template:
        metadata:
          labels:
            controller.devfile.io/devworkspace_id: ${variables.id}
            controller.devfile.io/devworkspace_name: ${object.metadata.name}
        spec:
          serviceAccountName: ${variables.account}
          securityContext: "${params.openshift ? {} : {'runAsUser': 1234, 'runAsGroup': 0, 'runAsNonRoot': true, 'fsGroup': 1234}}"
          hostUsers: ${variables.config.?hostUsers}
          runtimeClassName: ${variables.config.?runtimeClassName}
          volumes:
            - "${variables.volumes.filter(one, !(one.name in variables.stored)).map(one, {'name': one.name, 'emptyDir': {?'sizeLimit': one.volume.?size}})}"
            - "${variables.stored == [] ? null : {'name': variables.claim, 'persistentVolumeClaim': {'claimName': variables.claim}}}"
            - {name: workspace-metadata, configMap: {name: "${variables.id + '-metadata'}", optional: true}}
            - {name: ssh-askpass, configMap: {name: devworkspace-ssh-askpass, defaultMode: 493}}
      fields:
        - {to: spec.securityContext, merge: "${variables.config.?podSecurityContext}"}
        - when: variables.clones && variables.components.exists(one, has(one.container))
          init-container: project-clone
          merge:
            image: quay.io/devfile/project-clone:v0.42.0
            imagePullPolicy: Always
            resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {cpu: "1", memory: 1Gi}}
            volumeMounts:
              - name: "${'projects' in variables.stored ? variables.claim : 'projects'}"
                mountPath: /projects
                subPath: "${'projects' in variables.stored ? variables.folder + 'projects' : null}"
        - &main
          for: object.spec.template.components[*]
          when: has(entry.container) && !(entry.name in variables.onlyInit)
          container: ${entry.name}
          merge: &container
            imagePullPolicy: Always
            ports: "${entry.container.?endpoints.optMap(all, all.map(one, one.targetPort).distinct().map(port, {'containerPort': port}))}"
            securityContext: >-
              ${params.openshift ? {'readOnlyRootFilesystem': false, 'runAsNonRoot': true, 'allowPrivilegeEscalation': false,
              'capabilities': {'drop': ['ALL']}} : {}}
            resources:
              requests:
                cpu: ${entry.container.?cpuRequest}
                memory: "${entry.container.?memoryRequest.orValue(quantity(entry.container.?memoryLimit.orValue('1Gi')).isLessThan(quantity('128Mi')) ? entry.container.memoryLimit : '128Mi')}"
              limits:
                cpu: ${entry.container.?cpuLimit}
                memory: "${entry.container.?memoryLimit.orValue(quantity(entry.container.?memoryRequest.orValue('0')).isGreaterThan(quantity('256Mi')) ? entry.container.memoryRequest : '256Mi')}"
            volumeMounts: >-
              ${cel.bind(own, entry.container.?volumeMounts.orValue([]), own + (entry.container.?mountSources.orValue(true)
              && !own.exists(one, one.name == 'projects') ? [{'name': 'projects', ?'path': entry.container.?sourceMapping}] : []))
              .map(one, {'name': one.name in variables.stored ? variables.claim : one.name, 'mountPath': one.?path.orValue('/' + one.name),
              'subPath': one.name in variables.stored ? variables.folder + one.name : null})}
        - {<<: *main, to: securityContext, merge: "${variables.config.?containerSecurityContext}"}
        - {<<: *main, merge: null, from: entry.container, only: [image, command, args, env]}
        - {<<: *main, merge: null, from: entry.attributes.container-overrides}
        - &init
          for: object.spec.template.components[*]
          when: has(entry.container) && entry.name in variables.init
          init-container: ${entry.name}
          merge: *container
        - {<<: *init, to: securityContext, merge: "${variables.config.?containerSecurityContext}"}
        - {<<: *init, merge: null, from: entry.container, only: [image, command, args, env]}
        - {<<: *init, merge: null, from: entry.attributes.container-overrides}
        - container: "*"
          merge: &mounts
            volumeMounts:
              - {name: workspace-metadata, mountPath: /devworkspace-metadata, readOnly: true}
              - {name: ssh-askpass, mountPath: /.ssh-askpass/ssh-askpass.sh, subPath: ssh-askpass.sh, readOnly: true}
        - {init-container: "*", merge: *mounts}
        # An override of the pod does not reach its containers.
        - for: object.spec.template.components[*].attributes.pod-overrides
          from: entry.spec
          to: spec
          only: &ofPod
            [securityContext, serviceAccountName, automountServiceAccountToken, volumes, hostNetwork, hostPID, hostIPC, hostUsers,
            shareProcessNamespace, runtimeClassName, priorityClassName, schedulerName, nodeName, nodeSelector, tolerations, affinity,
            imagePullSecrets, resources, resourceClaims]
        - {for: "object.spec.template.components[*].attributes.pod-overrides", from: entry.metadata, to: metadata}
        - {from: object.spec.template.attributes.pod-overrides.spec, to: spec, only: *ofPod}
        - {from: object.spec.template.attributes.pod-overrides.metadata, to: metadata}
        - {from: "object.spec.template.attributes[controller.devfile.io/runtime-class]", to: spec.runtimeClassName}
