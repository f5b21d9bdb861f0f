# Each task is a pod, and each of its steps a container. The run gives the account and the pod's own settings.
- group: tekton.dev
  kinds: [Task, ClusterTask, TaskRun, Pipeline, PipelineRun]
  operator: {name: Tekton}
  variables:
    isRun: object.kind.endsWith('Run')
    run: object.spec.?taskRunTemplate.orValue(object.spec)
  unknown:
    - what: the containers and workspaces that Tekton adds
    # On OpenShift a run that names no account gets one with an SCC of its own.
    - when: "!variables.isRun || !has(variables.run.serviceAccountName) || variables.run.serviceAccountName == 'pipeline'"
      what: the service account of its run
      may: choose-account
    - when: "!variables.isRun || has(object.spec.taskRunSpecs)"
      what: the pod template of its run
      may: fill
  makes:
    - for:
        - object.spec
        - object.spec.taskSpec
        - object.spec.tasks[*].taskSpec
        - object.spec.finally[*].taskSpec
        - object.spec.pipelineSpec.tasks[*].taskSpec
        - object.spec.pipelineSpec.finally[*].taskSpec
      when: has(item.steps)
      controller: Pod
      unknown:
        - when: item.steps.exists(one, has(one.ref))
          what: the StepActions that it refers to
          may: fill
      fields:
        - {when: variables.isRun && !has(object.spec.taskRunTemplate), from: object.spec.serviceAccountName, to: spec.serviceAccountName}
        - {when: "variables.isRun && (object.kind == 'TaskRun' || has(object.spec.podTemplate))", from: object.spec.podTemplate, to: spec}
        - {when: "object.kind == 'PipelineRun' && !has(object.spec.podTemplate)", from: object.spec.taskRunTemplate.podTemplate, to: spec}
        - {when: has(object.spec.taskRunTemplate), from: object.spec.taskRunTemplate.serviceAccountName, to: spec.serviceAccountName}
        - {from: item.volumes, to: spec.volumes}
        - &step
          for: item.steps[*]
          container: ${'step-' + entry.?name.orValue('unnamed-' + string(index))}
          from: item.stepTemplate
        - {<<: *step, from: entry}
        - {<<: *step, when: has(entry.computeResources), from: entry.computeResources, to: resources}
        - for: item.sidecars[*]
          container: ${'sidecar-' + entry.?name.orValue('unnamed-' + string(index))}
          from: entry
