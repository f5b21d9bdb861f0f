# Each template that runs a container is a pod. What it does not say, the workflow's `spec` says.
- group: argoproj.io
  kinds: [Workflow, WorkflowTemplate, ClusterWorkflowTemplate]
  operator: &operator {name: Argo Workflows, image: workflow-controller}
  variables:
    workflow: object.spec
  makes:
    - &pod
      for: ["object.spec.templates[*]", "object.spec.templates[*].steps[*][*].inline", "object.spec.templates[*].dag.tasks[*].inline"]
      when: has(item.container) || has(item.script) || has(item.containerSet)
      controller: Pod
      unknown:
        - what: the executor's containers, which Argo Workflows adds
        - when: has(variables.workflow.workflowTemplateRef) || has(variables.workflow.templateDefaults)
          what: the defaults of its templates
          may: fill
        - when: "[variables.workflow, item].exists(one, one.?podSpecPatch.orValue('').contains('{{'))"
          what: the parameters in its `podSpecPatch`
          may: fill
        - when: object.kind == 'ClusterWorkflowTemplate'
          what: the namespace of the workflow that uses it
          may: choose-account
      fields:
        - {from: object.spec, to: spec, only: &ofWorkflow [serviceAccountName, automountServiceAccountToken, hostNetwork, imagePullSecrets]}
        - {from: object.spec.podPriorityClassName, to: spec.priorityClassName}
        - {from: object.spec.podMetadata, to: metadata}
        - {when: "!has(item.securityContext)", from: object.spec.securityContext, to: spec.securityContext}
        - {when: "!has(item.nodeSelector)", from: object.spec.nodeSelector, to: spec.nodeSelector}
        - {when: "!has(item.tolerations)", from: object.spec.tolerations, to: spec.tolerations}
        - &context {when: has(item.securityContext), from: item.securityContext, to: spec.securityContext}
        - &own {from: item, to: spec, only: [serviceAccountName, automountServiceAccountToken, priorityClassName, nodeSelector, tolerations]}
        - &metadata {from: item.metadata, to: metadata}
        - &container {when: has(item.container), from: item.container, container: main}
        - &script {when: has(item.script), from: item.script, container: main}
        - &set {when: has(item.containerSet), from: item.containerSet.containers, to: spec.containers}
        - &setMounts {when: has(item.containerSet), from: item.containerSet.volumeMounts, container: "*", to: volumeMounts}
        - &sidecars {from: item.sidecars, to: spec.containers}
        - &init {from: item.initContainers, to: spec.initContainers}
        # A pod gets only the volumes that it mounts.
        - &volumes
          to: spec.volumes
          merge: >-
            ${cel.bind(mounted, ([?item.?container, ?item.?script, ?item.?containerSet] + item.?containerSet.containers.orValue([])
            + item.?sidecars.orValue([]) + item.?initContainers.orValue([])).map(one, one.?volumeMounts.orValue([])).flatten().map(one, one.name),
            cel.bind(own, item.?volumes.orValue([]), (own + variables.workflow.?volumes.orValue([]).filter(one, !own.exists(other, other.name == one.name))
            + variables.workflow.?volumeClaimTemplates.orValue([]).map(one, {'name': one.metadata.name,
            'persistentVolumeClaim': {'claimName': object.metadata.name + '-' + one.metadata.name}})).filter(one, one.name in mounted)))}
        - {from: object.spec.volumes, to: spec.volumes, copy: false}
        - &ownVolumes {from: item.volumes, to: spec.volumes, copy: false}
        - &workflowPatch
          when: "!variables.workflow.?podSpecPatch.orValue('{{').contains('{{')"
          to: spec
          merge: ${yaml.parse(variables.workflow.podSpecPatch)}
        - &ownPatch {when: "!item.?podSpecPatch.orValue('{{').contains('{{')", to: spec, merge: "${yaml.parse(item.podSpecPatch)}"}

- group: argoproj.io
  kinds: [CronWorkflow]
  operator: *operator
  variables:
    workflow: object.spec.?workflowSpec.orValue({})
  makes:
    - <<: *pod
      for:
        - object.spec.workflowSpec.templates[*]
        - object.spec.workflowSpec.templates[*].steps[*][*].inline
        - object.spec.workflowSpec.templates[*].dag.tasks[*].inline
      fields:
        - {from: object.spec.workflowSpec, to: spec, only: *ofWorkflow}
        - {from: object.spec.workflowSpec.podPriorityClassName, to: spec.priorityClassName}
        - {from: object.spec.workflowSpec.podMetadata, to: metadata}
        - {when: "!has(item.securityContext)", from: object.spec.workflowSpec.securityContext, to: spec.securityContext}
        - {when: "!has(item.nodeSelector)", from: object.spec.workflowSpec.nodeSelector, to: spec.nodeSelector}
        - {when: "!has(item.tolerations)", from: object.spec.workflowSpec.tolerations, to: spec.tolerations}
        - *context
        - *own
        - *metadata
        - *container
        - *script
        - *set
        - *setMounts
        - *sidecars
        - *init
        - *volumes
        - {from: object.spec.workflowSpec.volumes, to: spec.volumes, copy: false}
        - *ownVolumes
        - *workflowPatch
        - *ownPatch
