//! Objects that are a pod or make pods.

use std::sync::Arc;

use super::{Object, StringMap, pod::Pod, storage::ClaimTemplate};
use crate::{
    Text,
    fields::Fingerprint,
    operated::{Built, Operated},
    route::{Place, Route, Step},
};

/// A kind that holds a pod.
#[derive(Debug, PartialEq, Eq)]
pub struct WorkloadKind {
    pub name: &'static str,
    pub plural: &'static str,
    /// The API version that serves it today.
    pub api_version: &'static str,
    /// The keys from the object to its pod template.
    pub template: &'static [&'static str],
    /// The user that creates its pods. A pod itself has none.
    pub controller: Option<&'static str>,
}

macro_rules! workload_kinds {
    ($($name:literal, $plural:literal, $api_version:literal, $template:expr, $controller:literal;)*) => {
        /// Every kind that holds a pod.
        pub const WORKLOAD_KINDS: &[WorkloadKind] = &[
            WorkloadKind { name: "Pod", plural: "pods", api_version: "v1", template: &[], controller: None },
            $(WorkloadKind {
                name: $name, plural: $plural,
                api_version: $api_version,
                template: &$template,
                controller: Some(concat!("system:serviceaccount:", $controller)),
            },)*
        ];
    };
}

workload_kinds! {
    "Deployment", "deployments", "apps/v1", ["spec", "template"], "kube-system:replicaset-controller";
    "ReplicaSet", "replicasets", "apps/v1", ["spec", "template"], "kube-system:replicaset-controller";
    "StatefulSet", "statefulsets", "apps/v1", ["spec", "template"], "kube-system:statefulset-controller";
    "DaemonSet", "daemonsets", "apps/v1", ["spec", "template"], "kube-system:daemon-set-controller";
    "Job", "jobs", "batch/v1", ["spec", "template"], "kube-system:job-controller";
    "CronJob", "cronjobs", "batch/v1", ["spec", "jobTemplate", "spec", "template"], "kube-system:job-controller";
    "ReplicationController", "replicationcontrollers", "v1", ["spec", "template"], "kube-system:replication-controller";
    "PodTemplate", "podtemplates", "v1", ["template"], "kube-system:replicaset-controller";
    "DeploymentConfig", "deploymentconfigs", "apps.openshift.io/v1", ["spec", "template"], "kube-system:replication-controller";
    "Rollout", "rollouts", "argoproj.io/v1alpha1", ["spec", "template"], "kube-system:replicaset-controller";
}

impl WorkloadKind {
    pub const POD: &'static Self = &WORKLOAD_KINDS[0];

    /// The kind that its controller creates.
    pub fn child(&self) -> Option<&'static Self> {
        match self.name {
            "Deployment" | "Rollout" => Self::named("ReplicaSet"),
            "DeploymentConfig" => Self::named("ReplicationController"),
            "CronJob" => Self::named("Job"),
            _ => self.controller.map(|_| Self::POD),
        }
    }

    /// The user that creates that.
    pub fn child_creator(&self) -> Option<&'static str> {
        match self.name {
            "Deployment" => Some("system:serviceaccount:kube-system:deployment-controller"),
            "Rollout" => Some("system:serviceaccount:argo-rollouts:argo-rollouts"),
            "DeploymentConfig" => Some("system:serviceaccount:openshift-infra:deploymentconfig-controller"),
            "CronJob" => Some("system:serviceaccount:kube-system:cronjob-controller"),
            _ => self.controller,
        }
    }

    /// The kind with this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        WORKLOAD_KINDS.iter().find(|kind| kind.name == name)
    }
}

/// The key in [`Workload::generated_claims`] of the claim for a pod's extended resources. No claim can have this name.
pub const EXTENDED_RESOURCES: &str = "/extended";

/// A pod, or a controller with a pod template.
#[derive(Clone, Debug)]
pub struct Workload {
    pub shape: &'static WorkloadKind,
    /// As written. Empty for a deployment inside a ClusterServiceVersion.
    pub api_version: Text,
    /// Shared between workloads whose templates are identical.
    pub pod: Arc<Pod>,
    /// A controller's `spec.replicas`.
    pub replicas: Option<i32>,
    /// A StatefulSet's `volumeClaimTemplates`.
    pub claim_templates: Box<[ClaimTemplate]>,
    /// The pod's `spec.nodeName`.
    pub node_name: Text,
    /// This pod's own name for the volume that `pod` calls [`TOKEN_VOLUME`](super::pod::TOKEN_VOLUME).
    pub token_volume: Option<Text>,
    /// The ResourceClaim that was made from each of the pod's claim templates, as its status says.
    pub generated_claims: StringMap,
    pub fingerprints: PodFingerprints,
    /// The custom resource that an operator makes it of.
    pub operated: Option<Arc<Operated>>,
}

impl Workload {
    /// How an operator builds it, where the input has only the custom resource.
    pub fn built(&self) -> Option<&Built> {
        self.operated.as_ref()?.built.as_ref()
    }
}

/// Tell two pods apart in the fields that are not kept.
#[derive(Clone, Copy, Debug, Default)]
pub struct PodFingerprints {
    pub spec: Fingerprint,
    pub labels: Fingerprint,
    pub annotations: Fingerprint,
}

impl Object<Workload> {
    /// Whether this is a Pod and not a controller.
    pub fn is_pod(&self) -> bool {
        self.shape.controller.is_none()
    }

    /// Whether this was read from a server, and so has been through admission.
    pub fn is_stored(&self) -> bool {
        !self.meta.uid.is_empty()
    }

    /// Whether this is a stored pod that no controller will create again.
    pub fn is_running_alone(&self) -> bool {
        self.is_pod() && self.is_stored() && self.meta.controller().is_none()
    }

    /// The route from this object to the field at `route` in its pod.
    pub fn pod_route(&self, route: &Route) -> Route {
        if let Some(built) = self.built() {
            return built.route_in_resource(route);
        }
        Route(self.shape.template.iter().map(|key| Step::from(*key)).chain(route.0.iter().cloned()).collect())
    }

    /// The route from this object to the field at `route` in the controller that it is, or that is built of it.
    pub fn controller_route(&self, route: &Route) -> Route {
        self.built().map_or_else(|| route.clone(), |built| built.unwritten(route))
    }

    /// The kind and name that it is reported under: its custom resource's, if it has one.
    pub fn reported_as(&self) -> (&'static str, &str) {
        self.operated.as_ref().map_or((self.kind, self.name()), |operated| (operated.kind, &operated.name))
    }

    /// The field at `route` in this workload's pod.
    pub fn pod_place(&self, route: &Route) -> Place {
        self.place(self.pod_route(route))
    }
}
