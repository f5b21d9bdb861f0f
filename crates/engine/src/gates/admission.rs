//! The admission chain, in the API server's order.

use std::sync::Arc;

use super::{
    defaulting, pod_security,
    policy::{self, Allocation, label_sync},
    validation::{self, Invalid},
};
use crate::{
    cluster::View,
    model::{
        Namespace, Object,
        pod::{MIRROR_ANNOTATION, Pod},
        policy::Flavour,
        snapshot::Forbidden,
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
    /// The choice of an SCC or PodSecurityPolicy, where either applies.
    pub policy: Option<policy::Verdict<'c>>,
    /// The pod as admission leaves it. Containers and volumes keep their positions.
    pub pod: Arc<Pod>,
    pub invalid: Vec<Invalid>,
    pub pod_security: pod_security::Verdict<'c>,
    /// Why the Namespace, whose labels and annotations decide, could not be read.
    pub unread_namespace: Option<&'c Forbidden>,
}

impl<'c> Admission<'c> {
    /// Whether the pod is created. `None` where the facts cannot decide it.
    pub fn admitted(&self) -> Option<bool> {
        let by_policy = self.policy.as_ref().map_or(Some(true), policy::Verdict::allowed);
        // Until a policy is chosen, it is not known what it would have filled in for Pod Security.
        if self.invalid.is_empty() {
            by_policy.filter(|_| self.unread_namespace.is_none()).map(|allowed| allowed && self.pod_security.allowed())
        } else {
            Some(false)
        }
    }

    /// Whether the pod gets past the plugin that may change it, so that later gates see it as `pod` has it.
    pub fn passes_policy(&self) -> bool {
        self.policy.as_ref().is_none_or(|verdict| verdict.allowed() == Some(true))
    }

    /// The verdict of this plugin, if it applies.
    pub fn verdict_of(&self, flavour: Flavour) -> Option<&policy::Verdict<'c>> {
        self.policy.as_ref().filter(|verdict| verdict.flavour == flavour)
    }

    /// The only SCC that was tried, if the pod is pinned to one.
    pub fn required_scc(&self) -> Option<&str> {
        self.policy.as_ref()?.applicant.required_scc()
    }

    /// What was taken for granted because the facts do not say.
    pub fn assumptions(&self) -> Vec<&'static str> {
        let standards = &self.pod_security.policy;
        let unlabelled =
            standards.namespace.is_none() && self.view.settings.level.is_none() && self.unread_namespace.is_none();
        let too_early = self.view.kube_version.0 < 23 && matches!(standards.basis, pod_security::Basis::Label);
        let allocation = self.policy.as_ref().map(|verdict| &verdict.applicant.allocation);
        let all = [
            (unlabelled, "a namespace that is not in the input has no Pod Security labels"),
            (too_early, "Pod Security is turned on, which before Kubernetes 1.23 takes a feature gate or its webhook"),
            (allocation.is_some_and(|given| given.ids_assumed || given.level_assumed), Allocation::ASSUMPTION),
            (
                self.policy.is_some() && self.creator.is_none(),
                "a bare pod is created by a user with no grants of their own; name one with `--as`",
            ),
        ];
        all.into_iter().filter_map(|(made, assumption)| made.then_some(assumption)).collect()
    }
}

/// Runs a workload's pod through admission.
pub fn admit<'c>(view: View<'c>, workload: &Object<Workload>) -> Admission<'c> {
    Submission::of(view, workload).admit()
}

/// The same, when it is known who asks for the pod.
pub fn admit_as<'c>(view: View<'c>, workload: &Object<Workload>, creator: Option<User>) -> Admission<'c> {
    Submission { creator, ..Submission::of(view, workload) }.admit()
}

/// A request for a workload's pod. A caller that knows more than the facts replaces what it knows.
#[derive(Debug)]
pub struct Submission<'c, 'w> {
    pub view: View<'c>,
    pub workload: &'w Object<Workload>,
    pub namespace: Option<&'c Object<Namespace>>,
    pub creator: Option<User>,
}

impl<'c, 'w> Submission<'c, 'w> {
    /// The request as the facts describe it.
    pub fn of(view: View<'c>, workload: &'w Object<Workload>) -> Self {
        Self { view, workload, namespace: view.namespace(workload.namespace()), creator: creator(view, workload) }
    }

    /// Runs every step.
    pub fn admit(self) -> Admission<'c> {
        let (view, workload) = (self.view, self.workload);
        let (policy, mutated) = policy::judge(view, workload, self.namespace, self.creator.as_ref()).unzip();
        let pod = defaulting::prepare(mutated.unwrap_or_else(|| workload.pod.clone()), view.cluster);
        let invalid = validation::validate(view.cluster, workload, &pod);
        Admission { policy, invalid, ..self.judge(pod) }
    }

    /// Runs only Pod Security, on a pod that the API server has completed and validated, as a validating webhook gets it.
    pub fn admit_completed(self) -> Admission<'c> {
        let pod = self.workload.pod.clone();
        self.judge(pod)
    }

    fn judge(self, pod: Arc<Pod>) -> Admission<'c> {
        let Self { view, workload, namespace, creator } = self;
        let standards = label_sync::policy(view, workload, namespace);
        let pod_security = pod_security::judge(view, standards, workload.namespace(), creator.as_ref(), &pod);
        let needs_namespace = view.settings.level.is_none() || view.settings.openshift().is_some();
        let unread_namespace = (view.cluster.forbidden(&["Namespace"], workload.namespace()))
            .filter(|_| needs_namespace && namespace.is_none());
        Admission { view, creator, policy: None, pod, invalid: Vec::new(), pod_security, unread_namespace }
    }
}

fn creator(view: View<'_>, workload: &Object<Workload>) -> Option<User> {
    let owner = || WorkloadKind::named(&workload.meta.controller()?.kind)?.controller;
    match workload.shape.controller.or_else(owner) {
        Some(controller) => Some(User::impersonated(controller, &[])),
        None if workload.pod.annotations.get(MIRROR_ANNOTATION).is_some() && !workload.node_name.is_empty() => {
            Some(User::node(&workload.node_name))
        }
        None => view.settings.user.clone(),
    }
}
