//! What one policy does to one pod. Each strategy first generates what the pod leaves out, then validates the result.

mod capabilities;
mod host;
mod ids;
mod privilege;
mod profiles;
mod selinux;
mod sysctls;
mod volumes;

use std::{fmt, sync::Arc};

use super::Allocation;
use crate::{
    cluster::View,
    gates::cause::{Cause, Cure},
    model::{
        Object,
        pod::{MIRROR_ANNOTATION, Pod},
        policy::{Flavour, Policy},
        workload::Workload,
    },
    version::OpenShiftVersion,
};

const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// A field that a policy refuses. It is displayed as `field: reason`.
#[derive(Clone, Debug, PartialEq)]
pub struct Objection {
    pub cause: Cause,
    /// In the words of the real plugin.
    pub reason: String,
    /// It stands or falls with the namespace's real allocation, which is not known.
    pub rests_on_assumption: bool,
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
pub struct Applicant {
    pub pod: Arc<Pod>,
    pub allocation: Allocation,
    /// ServiceAccount admission has added a token volume, which `pod` does not show.
    pub gets_token_volume: bool,
    /// `None` on Kubernetes.
    release: Option<OpenShiftVersion>,
}

impl Applicant {
    pub(super) fn new(view: View<'_>, workload: &Object<Workload>, flavour: Flavour) -> Self {
        let pod = workload.pod.clone();
        let of_account =
            || view.service_account(workload.namespace(), pod.service_account())?.automount_service_account_token;
        let gets_token_volume = pod.spec.automount_service_account_token.or_else(of_account) != Some(false)
            && workload.token_volume.is_none()
            && pod.annotations.get(MIRROR_ANNOTATION).is_none()
            && pod
                .containers()
                .any(|(_, container)| container.volume_mounts.iter().all(|mount| mount.mount_path != TOKEN_PATH));
        let allocation = if flavour == Flavour::Scc {
            Allocation::of(view.namespace(workload.namespace()))
        } else {
            Allocation::default()
        };

        Self { pod, allocation, gets_token_volume, release: view.settings.openshift() }
    }

    /// The pod as `policy` leaves it, or the policy's objections.
    pub fn apply(&self, policy: &Policy) -> Result<Pod, Vec<Objection>> {
        let mut trial = Trial { applicant: self, policy, pod: Pod::clone(&self.pod) };
        for generate in [
            ids::generate,
            selinux::generate,
            profiles::generate,
            capabilities::generate,
            privilege::generate,
            host::generate,
        ] {
            generate(&mut trial);
        }
        let validators = [
            ids::validate,
            selinux::validate,
            profiles::validate,
            capabilities::validate,
            privilege::validate,
            host::validate,
            sysctls::validate,
            volumes::validate,
        ];
        let mut objections = Objections::default();
        validators.into_iter().for_each(|validate| validate(&trial, &mut objections));
        if objections.0.is_empty() { Ok(trial.pod) } else { Err(objections.0) }
    }
}

/// One policy at work on one pod.
struct Trial<'t> {
    applicant: &'t Applicant,
    policy: &'t Policy,
    /// With what the policy has generated so far.
    pod: Pod,
}

impl Trial<'_> {
    fn is_scc(&self) -> bool {
        self.policy.flavour == Flavour::Scc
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
