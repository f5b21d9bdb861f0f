//! The workings of the stages that judge a pod's security settings.

use std::sync::Arc;

use crate::{
    cluster::View,
    gates::{pod_security, scc, scc::Allocation, validation::Invalid},
    model::{Object, pod::Pod, security_policy::PolicyKind, snapshot::Forbidden, user::User},
};

/// What an SCC or PodSecurityPolicy, validation and Pod Security do with a workload's pod.
#[derive(Debug)]
pub struct Admission<'c> {
    pub view: View<'c>,
    /// Who asks for the pod: a controller, or for a bare pod the user that the caller named.
    pub creator: Option<User>,
    /// The choice of an SCC or PodSecurityPolicy, where either applies.
    pub policy: Option<scc::SccVerdict<'c>>,
    /// The pod as admission leaves it. Containers and volumes keep their positions.
    pub pod: Arc<Pod>,
    pub invalid: Vec<Invalid>,
    pub pod_security: pod_security::PodSecurityVerdict<'c>,
    /// Why the Namespace, whose labels and annotations decide, could not be read.
    pub unread_namespace: Option<&'c Forbidden>,
}

impl<'c> Admission<'c> {
    /// Whether the pod passes these stages. `None` where the facts cannot decide it.
    #[deprecated(note = "other stages may still refuse the pod: ask `clearance::Report::verdicts`")]
    pub fn admitted(&self) -> Option<bool> {
        self.passes_security()
    }

    pub(crate) fn passes_security(&self) -> Option<bool> {
        let by_policy = self.policy.as_ref().map_or(Some(true), scc::SccVerdict::allowed);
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
    pub fn verdict_of(&self, policy_kind: PolicyKind) -> Option<&scc::SccVerdict<'c>> {
        self.policy.as_ref().filter(|verdict| verdict.policy_kind == policy_kind)
    }

    /// The only SCC that was tried, if the pod is pinned to one.
    pub fn required_scc(&self) -> Option<&str> {
        self.policy.as_ref()?.submitted.required_scc()
    }

    /// The objects that decide the verdict, and that come with another chart or overlay than the workload.
    pub(crate) fn foreign_facts(&self) -> Vec<Object<()>> {
        let mut facts = Vec::new();
        if self.view.annex.scopes.0.is_empty() {
            return facts;
        }
        let standards = &self.pod_security.policy;
        let is_labelled = matches!(standards.basis, pod_security::Basis::Label);
        facts.extend(standards.namespace.filter(|_| is_labelled).map(|namespace| namespace.with(())));
        if let Some(winner) = self.policy.as_ref().and_then(scc::SccVerdict::winner) {
            facts.push(winner.policy.with(()));
            if let scc::Via::Binding(grant) = &winner.access.via {
                facts.extend([grant.bound.binding.with(()), grant.role.with(())]);
            }
        }
        facts.retain(|fact| self.view.is_foreign(fact.origin));
        facts
    }

    /// What was taken for granted because the facts do not say.
    pub fn assumptions(&self) -> Vec<&'static str> {
        let standards = &self.pod_security.policy;
        let unlabelled =
            standards.namespace.is_none() && self.view.settings.level.is_none() && self.unread_namespace.is_none();
        let too_early = self.view.kube_version.0 < 23 && matches!(standards.basis, pod_security::Basis::Label);
        let allocation = self.policy.as_ref().map(|verdict| &verdict.submitted.allocation);
        let all = [
            (unlabelled, "a namespace that is not in the input has no Pod Security labels"),
            (
                !self.foreign_facts().is_empty(),
                "another chart or overlay of the input is installed too, and brings a fact that a verdict rests on",
            ),
            (too_early, "Pod Security is turned on, which before Kubernetes 1.23 takes a feature gate or its webhook"),
            (allocation.is_some_and(|given| given.ids_assumed || given.level_assumed), Allocation::ASSUMPTION),
            (
                self.creator.is_none() && self.policy.as_ref().is_some_and(|verdict| !verdict.is_taken_as_admitted()),
                "a bare pod is created by a user with no grants of their own; name one with `--as`",
            ),
        ];
        all.into_iter().filter_map(|(made, assumption)| made.then_some(assumption)).collect()
    }
}
