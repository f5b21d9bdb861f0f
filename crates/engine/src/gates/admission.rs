//! The admission chain, in the API server's order.

use std::sync::Arc;

use super::{
    defaulting, pod_security,
    validation::{self, Invalid},
};
use crate::{
    cluster::View,
    model::{
        Object,
        level::Modes,
        pod::Pod,
        user::User,
        workload::{Workload, WorkloadKind},
    },
};

/// What admission does with a workload's pod.
#[derive(Debug)]
pub struct Admission<'c> {
    pub view: View<'c>,
    /// Who asks for the pod: a controller, or for a bare pod the user that the caller named.
    pub creator: Option<User>,
    /// The pod as admission leaves it. Containers and volumes keep their positions.
    pub pod: Arc<Pod>,
    pub invalid: Vec<Invalid>,
    pub pod_security: pod_security::Verdict<'c>,
}

impl Admission<'_> {
    /// Whether the pod is created. `None` where the facts cannot decide it.
    pub fn admitted(&self) -> Option<bool> {
        Some(self.invalid.is_empty() && self.pod_security.allowed())
    }

    /// What was taken for granted because the facts do not say.
    pub fn assumptions(&self) -> Vec<&'static str> {
        let policy = &self.pod_security.policy;
        let unlabelled = policy.namespace.is_none() && self.view.settings.level.is_none();
        let too_early = self.view.kube_version.0 < 23 && matches!(policy.basis, pod_security::Basis::Label);
        let all = [
            (unlabelled, "a namespace that is not in the input has no Pod Security labels"),
            (too_early, "Pod Security is turned on, which before Kubernetes 1.23 takes a feature gate or its webhook"),
        ];
        all.into_iter().filter_map(|(made, assumption)| made.then_some(assumption)).collect()
    }
}

/// Runs a workload's pod through admission.
pub fn admit<'c>(view: View<'c>, workload: &Object<Workload>) -> Admission<'c> {
    let creator = creator(view, workload);
    let pod = defaulting::prepare(workload.pod.clone(), view.kube_version, false);
    let invalid = validation::validate(workload, &pod);
    let policy = pod_security::policy(view, view.namespace(workload.namespace()), Modes::default());
    let pod_security = pod_security::judge(view, policy, workload.namespace(), creator.as_ref(), &pod);
    Admission { view, creator, pod, invalid, pod_security }
}

fn creator(view: View<'_>, workload: &Object<Workload>) -> Option<User> {
    let owner = || WorkloadKind::named(&workload.meta.controller()?.kind)?.controller;
    match workload.shape.controller.or_else(owner) {
        Some(controller) => Some(User::impersonated(controller, &[])),
        None => view.settings.user.clone(),
    }
}
