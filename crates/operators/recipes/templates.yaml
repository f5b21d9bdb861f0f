# Kinds that hold a whole pod template. Without `unknown`, the operator adds nothing that admission goes by.
- group: keda.sh
  kinds: [ScaledJob]
  operator: {name: KEDA}
  makes:
    - {for: [object.spec.jobTargetRef.template], controller: Job, fields: &whole [{from: item}]}

- group: jobset.x-k8s.io
  kinds: [JobSet]
  operator: {name: JobSet}
  unknown:
    - {when: has(object.spec.volumeClaimPolicies), what: the volumes that JobSet adds}
  makes:
    - {for: ["object.spec.replicatedJobs[*].template.spec.template"], controller: Job, fields: *whole}

- group: leaderworkerset.x-k8s.io
  kinds: [LeaderWorkerSet]
  operator: {name: LeaderWorkerSet}
  makes:
    - for: [object.spec.leaderWorkerTemplate.leaderTemplate, object.spec.leaderWorkerTemplate.workerTemplate]
      controller: StatefulSet
      volume-claim-templates: ${object.spec.leaderWorkerTemplate.?volumeClaimTemplates}
      fields: *whole

- group: apps.kruise.io
  kinds: [AdvancedCronJob, BroadcastJob, CloneSet, DaemonSet, StatefulSet]
  operator: {name: OpenKruise}
  makes:
    - for: [object.spec.template, object.spec.template.broadcastJobTemplate.spec.template]
      when: has(item.spec)
      controller: Pod
      replicas: ${object.spec.?replicas}
      fields:
        - from: item
        - to: spec.volumes
          merge: >-
            ${object.spec.?volumeClaimTemplates.optMap(all, all.map(one, {'name': one.metadata.name,
            'persistentVolumeClaim': {'claimName': one.metadata.name + '-' + object.metadata.name + '-0'}}))}
    - {for: [object.spec.template.jobTemplate.spec.template], controller: Job, replicas: 0, fields: *whole}

- group: serving.knative.dev
  kinds: [Service, Configuration]
  operator: {name: Knative Serving}
  unknown:
    - {what: "Knative's queue-proxy container, and the security defaults that it is configured to fill in", may: fill}
  makes:
    - {for: [object.spec.template], controller: Deployment, fields: *whole}

- group: ray.io
  kinds: [RayCluster, RayJob, RayService]
  operator: {name: KubeRay}
  unknown:
    - what: the containers and volumes that KubeRay adds
  makes:
    - for:
        - object.spec.headGroupSpec.template
        - object.spec.workerGroupSpecs[*].template
        - object.spec.rayClusterSpec.headGroupSpec.template
        - object.spec.rayClusterSpec.workerGroupSpecs[*].template
        - object.spec.rayClusterConfig.headGroupSpec.template
        - object.spec.rayClusterConfig.workerGroupSpecs[*].template
      controller: Pod
      fields: *whole
    - {for: [object.spec.submitterPodTemplate], controller: Job, fields: *whole}

- group: kubeflow.org
  kinds: [JAXJob, MPIJob, PaddleJob, PyTorchJob, TFJob, XGBoostJob]
  operator: {name: Kubeflow's training operator}
  unknown:
    - what: the containers and volumes that the training operator adds
  makes:
    - for:
        - object.spec.jaxReplicaSpecs[*].template
        - object.spec.mpiReplicaSpecs[*].template
        - object.spec.paddleReplicaSpecs[*].template
        - object.spec.pytorchReplicaSpecs[*].template
        - object.spec.tfReplicaSpecs[*].template
        - object.spec.xgbReplicaSpecs[*].template
      controller: Pod
      fields: *whole

- group: kubeflow.org
  kinds: [Notebook]
  operator: {name: Kubeflow's notebook controller}
  unknown:
    - what: the `fsGroup`, the sidecars and the PodDefaults that Kubeflow adds
  makes:
    - {for: [object.spec.template], controller: StatefulSet, fields: *whole}

- group: actions.github.com
  kinds: [AutoscalingRunnerSet]
  operator: {name: GitHub's runner controller}
  unknown:
    - what: the listener's pod, and the pods that jobs start
  makes:
    - {for: [object.spec.template], controller: Pod, fields: *whole}

# Only an issuer that solves HTTP challenges makes pods.
- group: cert-manager.io
  kinds: [ClusterIssuer, Issuer]
  operator: {name: cert-manager}
  unknown:
    - {what: the solver's pod that cert-manager builds, may: fill}
    - {what: the namespace of each certificate, may: choose-account}
  makes:
    - {for: ["object.spec.acme.solvers[*].http01[*]"], controller: Pod, fields: [{from: item.podTemplate}]}
