//! The answer to one request, and all that led to it.

use std::sync::Arc;

use clearance_api::{Flaw, pod::typed::Invalid};
use clearance_cluster::View;
use clearance_model::{
    Object, Text, pod::Pod, review::Operation, route::Route, security_policy::PolicyKind, snapshot::Forbidden,
    user::User,
};
use serde_json::Value;

use crate::{
    Charge, Denial, FieldChange, PolicyResult, Rollout, Ruling, StageName, StageRuling,
    pod_security::{Basis, PodSecurityVerdict},
    scc::{Allocation, SccVerdict, Via},
};

/// What admission does with an object, and with the pod that a controller makes of it.
#[derive(Debug)]
pub struct Trace<'c> {
    pub view: View<'c>,
    /// Of the user's own request.
    pub operation: Operation,
    /// What validation finds in the object itself.
    pub flaws: Vec<Flaw>,
    /// It is a custom resource whose definition the facts lack.
    pub is_unvalidated: bool,
    /// Of each stage that did not pass, in the order in which they ran.
    pub rulings: Vec<StageRuling>,
    /// The policies that the object or its pod does not pass, whatever their action.
    pub policies: Vec<Arc<PolicyResult>>,
    /// The webhooks that would be called.
    pub unmodelled: Vec<&'c str>,
    pub(crate) assumed: Vec<&'static str>,
    /// What it finds in the pod.
    pub invalid: Vec<Invalid>,
    pub charges: Vec<Charge<'c>>,
    pub rollout: Option<Box<Rollout>>,
    /// The pod as admission leaves it. Containers and volumes keep their positions.
    pub pod: Option<Arc<Pod>>,
    /// An operator builds the pod, or its controller, of a custom resource.
    pub(crate) is_built: bool,
    /// Who asks for the pod: a controller, or for a bare pod the user that the caller named.
    pub creator: Option<User>,
    /// The choice of an SCC or PodSecurityPolicy, where either applies.
    pub scc: Option<SccVerdict<'c>>,
    /// The SCC or PodSecurityPolicy that a running pod names, where its own account may not use that.
    pub(crate) admitted_under: Option<Text>,
    pub pod_security: Option<Arc<PodSecurityVerdict<'c>>>,
    /// Why the Namespace, whose labels and annotations decide, could not be read.
    pub unread_namespace: Option<&'c Forbidden>,
    /// The fields in which a dry run's pod differs from the model's.
    pub set_by_server: Vec<Route>,
    /// These two are kept only for an explanation. The object is that of the last request.
    pub changes: Vec<FieldChange>,
    pub object: Option<Box<Value>>,
}

impl<'c> Trace<'c> {
    pub(crate) fn new(view: View<'c>, operation: Operation) -> Self {
        Self {
            view,
            operation,
            flaws: Vec::new(),
            is_unvalidated: false,
            rulings: Vec::new(),
            policies: Vec::new(),
            unmodelled: Vec::new(),
            assumed: Vec::new(),
            invalid: Vec::new(),
            charges: Vec::new(),
            rollout: None,
            pod: None,
            is_built: false,
            creator: None,
            scc: None,
            admitted_under: None,
            pod_security: None,
            unread_namespace: None,
            set_by_server: Vec::new(),
            changes: Vec::new(),
            object: None,
        }
    }

    /// Whether the object is stored, and its pod is created. `None` where the facts cannot decide it.
    pub fn admitted(&self) -> Option<bool> {
        if self.refusal().is_some() { Some(false) } else { self.rulings.is_empty().then_some(true) }
    }

    /// Whether all that is known of the pod passes, and only what its operator may add is open.
    pub fn passes_as_written(&self) -> bool {
        self.rulings.iter().all(|one| one.stage == StageName::OPERATOR && one.refusal().is_none())
    }

    /// The refusal that the user would see.
    pub fn refusal(&self) -> Option<(StageName, &Denial)> {
        self.refusals().next()
    }

    /// Every refusal that is certain, in order.
    pub fn refusals(&self) -> impl Iterator<Item = (StageName, &Denial)> {
        self.certain().filter_map(StageRuling::refusal)
    }

    /// The first refusal of the object itself. A controller may be stored, and have its pods refused.
    pub fn own_refusal(&self) -> Option<(StageName, &Denial)> {
        self.certain().filter(|one| !one.is_of_made).find_map(StageRuling::refusal)
    }

    pub fn certain(&self) -> impl Iterator<Item = &StageRuling> {
        self.rulings.iter().take_while(|one| !matches!(one.ruling, Ruling::UnknownChange(_)))
    }

    /// Each stage that cannot decide, with what it lacks.
    pub fn unknowns(&self) -> impl Iterator<Item = (StageName, &str)> {
        self.rulings.iter().filter_map(|one| match &one.ruling {
            Ruling::Unknown(missing) | Ruling::UnknownChange(missing) => Some((one.stage, missing.as_str())),
            Ruling::Pass | Ruling::Refuse(_) => None,
        })
    }

    /// Whether some stage may have changed the object in a way that is not known.
    pub fn is_in_doubt(&self) -> bool {
        self.scc.as_ref().is_some_and(|verdict| verdict.allowed().is_none())
            || self.certain().count() < self.rulings.len()
    }

    /// Why the object is not known to be admitted, on one line.
    pub fn obstacle(&self) -> Option<String> {
        let unknown = || self.unknowns().next().map(|(_, missing)| format!("the verdict depends on {missing}"));
        self.refusal().map(|(_, denial)| denial.message.clone()).or_else(unknown)
    }

    /// Whether the pod passes validation, Pod Security, and SCCs or PodSecurityPolicies. `None` where the facts cannot
    /// decide it.
    pub fn passes_security(&self) -> Option<bool> {
        if !self.invalid.is_empty() {
            return Some(false);
        }
        // Until an SCC is chosen, it is not known what it would have filled in for Pod Security.
        let by_scc =
            self.scc.as_ref().map_or(Some(true), SccVerdict::allowed).filter(|_| self.unread_namespace.is_none());
        by_scc.map(|allowed| allowed && self.pod_security.as_ref().is_none_or(|verdict| verdict.allowed()))
    }

    /// Whether the pod has all that an SCC or PodSecurityPolicy would fill in. If not, it never reaches validation.
    pub fn passes_scc(&self) -> bool {
        self.scc.as_ref().is_none_or(|verdict| verdict.allowed() == Some(true))
    }

    /// The verdict of this plugin, if it applies.
    pub fn verdict_of(&self, kind: PolicyKind) -> Option<&SccVerdict<'c>> {
        self.scc.as_ref().filter(|verdict| verdict.policy_kind == kind)
    }

    /// The only SCC that was tried, if the pod is pinned to one.
    pub fn required_scc(&self) -> Option<&str> {
        self.scc.as_ref()?.submitted.required_scc()
    }

    /// The SCC or PodSecurityPolicy that the pod gets.
    pub fn policy_name(&self) -> Option<&str> {
        let winner = self.scc.as_ref()?.winner();
        winner.map(|winner| winner.policy.name()).or(self.admitted_under.as_deref())
    }

    /// The objects that decide the verdict, and that come with another chart or overlay than the workload.
    pub fn foreign_facts(&self) -> Vec<Object<()>> {
        let mut facts = Vec::new();
        if self.view.scopes.rendered.is_empty() {
            return facts;
        }
        let labelled = self.pod_security.iter().filter(|verdict| matches!(verdict.policy.basis, Basis::Label));
        facts.extend(labelled.filter_map(|verdict| Some(verdict.policy.namespace?.with(()))));
        if let Some(winner) = self.scc.as_ref().and_then(SccVerdict::winner) {
            facts.push(winner.policy.with(()));
            if let Via::Binding(grant) = &winner.access.via {
                facts.extend([grant.bound.binding.with(()), grant.role.with(())]);
            }
        }
        facts.retain(|fact| self.view.is_foreign(fact.origin));
        facts
    }

    /// What was taken for granted because the facts do not say.
    pub fn assumptions(&self) -> Vec<&'static str> {
        let standards = self.pod_security.as_ref().map(|verdict| &verdict.policy);
        let unlabelled = standards.is_some_and(|standards| standards.namespace.is_none())
            && self.view.settings.level.is_none()
            && self.unread_namespace.is_none();
        let too_early = self.view.kube_version.0 < 23 && standards.is_some_and(|one| matches!(one.basis, Basis::Label));
        let allocation = self.scc.as_ref().map(|verdict| &verdict.submitted.allocation);
        let all = [
            (unlabelled, "a namespace that is not in the input has no Pod Security labels"),
            (
                !self.foreign_facts().is_empty(),
                "another chart or overlay of the input is installed too, and brings a fact that a verdict rests on",
            ),
            (too_early, "Pod Security is turned on, which before Kubernetes 1.23 takes a feature gate or its webhook"),
            (allocation.is_some_and(|given| given.ids_assumed || given.level_assumed), Allocation::ASSUMPTION),
            (
                self.creator.is_none()
                    && !self.is_built
                    && self.scc.as_ref().is_some_and(|verdict| !verdict.is_taken_as_admitted()),
                "a bare pod is created by a user with no grants of their own; name one with `--as`",
            ),
        ];
        let made = all.into_iter().filter_map(|(is_made, assumption)| is_made.then_some(assumption));
        made.chain(self.assumed.iter().copied()).collect()
    }
}
