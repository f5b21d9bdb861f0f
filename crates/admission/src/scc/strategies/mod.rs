//! What one policy does to one pod. Each strategy validates the pod as it is written, and generates what it leaves out.
//!
//! What is generated is valid, so only a policy that admits the pod needs a copy of it.

mod capabilities;
mod host;
mod ids;
mod privilege;
mod profiles;
mod selinux;
mod sysctls;
mod volumes;

use std::{fmt, sync::Arc};

use clearance_cluster::View;
use clearance_model::{
    Namespace, Object,
    cause::{Cause, Cure},
    data::openshift::{Behaviour, REQUIRED_SCC},
    pod::{MIRROR_ANNOTATION, Pod, REQUIRED_SCC_ANNOTATION, TOKEN_PATH},
    security_policy::{PolicyKind, SecurityPolicy},
    version::{KubeVersion, OpenShiftVersion},
    workload::Workload,
};

use super::Allocation;

/// A field that a policy refuses. It is displayed as `field: reason`.
#[derive(Clone, Debug, PartialEq)]
pub struct Objection {
    pub cause: Cause,
    /// In the words of the real plugin.
    pub reason: String,
    /// It stands or falls with the namespace's real allocation, which is not known.
    pub(crate) rests_on_assumption: bool,
}

impl Objection {
    /// Whether no edit should cure it.
    pub fn takes_grant(&self) -> bool {
        self.cause.cure == Cure::Grant
    }
}

impl fmt::Display for Objection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.cause.route, self.reason)
    }
}

/// A pod as it reaches the plugin.
#[derive(Clone, Debug)]
pub struct SubmittedPod {
    pub pod: Arc<Pod>,
    pub allocation: Allocation,
    /// ServiceAccount admission has added a token volume, which `pod` does not show.
    pub gets_token_volume: bool,
    /// A StatefulSet's controller has added a volume for each claim template, which `pod` does not show either.
    pub gets_claims: bool,
    /// It comes as it was written, and not from a template.
    is_bare: bool,
    pub(super) namespace: clearance_model::Text,
    server: KubeVersion,
    /// `None` on Kubernetes.
    release: Option<OpenShiftVersion>,
}

impl SubmittedPod {
    pub(super) fn new(
        view: View<'_>,
        workload: &Object<Workload>,
        namespace: Option<&Object<Namespace>>,
        policy_kind: PolicyKind,
    ) -> Self {
        let pod = workload.pod.clone();
        let of_account =
            || view.service_account(workload.namespace(), pod.service_account())?.automount_service_account_token;
        let gets_token_volume = pod.spec.automount_service_account_token.or_else(of_account) != Some(false)
            && workload.token_volume.is_none()
            && pod.annotations.get(MIRROR_ANNOTATION).is_none()
            && pod
                .containers()
                .any(|(_, container)| container.volume_mounts.iter().all(|mount| mount.mount_path != TOKEN_PATH));
        let allocation = if policy_kind == PolicyKind::Scc { Allocation::of(namespace) } else { Allocation::default() };
        Self {
            pod,
            allocation,
            gets_token_volume,
            gets_claims: !workload.claim_templates.is_empty(),
            namespace: workload.namespace().into(),
            is_bare: workload.is_pod(),
            server: view.kube_version,
            release: view.settings.openshift(),
        }
    }

    /// Why `policy` refuses the pod; empty if it admits it.
    pub fn objections(&self, policy: &SecurityPolicy) -> Vec<Objection> {
        let (trial, mut objections) = (Trial { submitted: self, policy, pod: &self.pod }, Objections::default());
        VALIDATORS.iter().for_each(|validate| validate(&trial, &mut objections));
        // The trace of each refused pod keeps them, so they move to a list without spare room.
        objections.0.drain(..).collect()
    }

    /// Whether `policy` has no objection.
    pub fn satisfies(&self, policy: &SecurityPolicy) -> bool {
        let (trial, mut objections) = (Trial { submitted: self, policy, pod: &self.pod }, Objections::default());
        VALIDATORS.iter().all(|validate| {
            validate(&trial, &mut objections);
            objections.0.is_empty()
        })
    }

    /// The pod as `policy` leaves it, which is the same allocation if nothing changes.
    pub fn completed_by(&self, policy: &SecurityPolicy) -> Arc<Pod> {
        let (trial, mut pod) = (Trial { submitted: self, policy, pod: &self.pod }, Pod::clone(&self.pod));
        GENERATORS.iter().for_each(|generate| generate(&trial, &mut pod));
        if pod == *self.pod { self.pod.clone() } else { Arc::new(pod) }
    }

    /// The same request with another pod.
    pub fn with(&self, pod: Arc<Pod>) -> Self {
        Self { pod, ..self.clone() }
    }

    /// The only SCC to try, if the pod names one and this release heeds that.
    pub fn required_scc(&self) -> Option<&str> {
        self.pod.annotations.get(REQUIRED_SCC_ANNOTATION).filter(|name| !name.is_empty() && self.meets(REQUIRED_SCC))
    }

    /// Whether the pod meets an SCC plugin that behaves in this way.
    pub fn meets(&self, behaviour: Behaviour) -> bool {
        self.release.is_some_and(|release| release.has(behaviour))
    }
}

const VALIDATORS: [fn(&Trial<'_>, &mut Objections); 8] = [
    ids::validate,
    selinux::validate,
    profiles::validate,
    capabilities::validate,
    privilege::validate,
    host::validate,
    sysctls::validate,
    volumes::validate,
];

const GENERATORS: [fn(&Trial<'_>, &mut Pod); 6] =
    [ids::generate, selinux::generate, profiles::generate, capabilities::generate, privilege::generate, host::generate];

/// One policy at work on one pod.
struct Trial<'t> {
    submitted: &'t SubmittedPod,
    policy: &'t SecurityPolicy,
    /// As it is written.
    pod: &'t Pod,
}

impl Trial<'_> {
    fn is_scc(&self) -> bool {
        self.policy.policy_kind == PolicyKind::Scc
    }
}

#[derive(Default)]
struct Objections(Vec<Objection>);

impl Objections {
    fn add(&mut self, cause: Cause, reason: impl Into<String>) {
        self.push(Objection { cause, reason: reason.into(), rests_on_assumption: false });
    }

    /// Containers that inherit one field of the pod object to it once.
    fn push(&mut self, objection: Objection) {
        let is_inherited = objection.cause.route.0.get(1) == Some(&"securityContext".into());
        if !(is_inherited && self.0.iter().rev().take(8).any(|earlier| *earlier == objection)) {
            self.0.push(objection);
        }
    }
}
