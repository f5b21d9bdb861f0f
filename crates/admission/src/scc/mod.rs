//! The two admission plugins that mutate: SecurityContextConstraints and PodSecurityPolicy.
//!
//! Both try policies in an order, and share most [`strategies`]. The whole trace is returned as a value, for `check`,
//! `why` and `fix` to read.

mod access;
mod allocation;
pub mod label_sync;
mod namespace_level;
mod order;
mod owners;
mod strategies;

use std::sync::{Arc, OnceLock};

pub use access::{Holder, Holders, SccAccess, Via};
pub use allocation::Allocation;
use clearance_access::rbac;
use clearance_api::pod_strategy;
use clearance_cluster::View;
use clearance_model::{
    Namespace, Object,
    data::openshift::{IGNORES_SECCOMP_FIELDS, RUN_LEVEL_NAMESPACES, SKIPS_WINDOWS},
    pod::Pod,
    security_policy::{PolicyKind, SecurityPolicy},
    user::User,
    version::KubeVersion,
    workload::Workload,
};
pub use order::{narrowest_first, ordered};
pub use strategies::{Objection, SubmittedPod};

/// The first release without PodSecurityPolicy.
const PSP_REMOVED: KubeVersion = KubeVersion(25);

/// What is worked out once for a cluster.
#[derive(Debug, Default)]
pub(crate) struct SccCache {
    orders: order::SortedPolicies,
    owners: OnceLock<owners::SccNamespaces>,
    levels: namespace_level::Levels,
    /// For each flavour, the bindings that may give the use of a policy.
    bindings: [OnceLock<rbac::BindingIndex>; 2],
}

/// A policy that the pod may use, and what it makes of the pod.
#[derive(Debug)]
pub struct Candidate<'c> {
    pub policy: &'c Object<SecurityPolicy>,
    pub access: SccAccess<'c>,
    /// Empty if the policy admits the pod.
    pub objections: Vec<Objection>,
}

/// How the choice of a policy ends.
#[derive(Debug)]
pub enum SccOutcome {
    /// The candidate at this position admits the pod.
    Admitted(usize),
    /// No candidate does.
    Refused,
    /// The plugin fails before it tries any policy, with these words.
    Failed(String),
    /// The facts cannot decide it, because this is missing.
    Unknown(String),
}

/// The trace of one plugin.
#[derive(Debug)]
pub struct SccVerdict<'c> {
    pub policy_kind: PolicyKind,
    pub submitted: SubmittedPod,
    /// The usable policies that were tried, in order.
    pub candidates: Vec<Candidate<'c>>,
    pub outcome: SccOutcome,
}

impl<'c> SccVerdict<'c> {
    /// Whether the pod passes. `None` where the facts cannot decide it.
    pub fn allowed(&self) -> Option<bool> {
        match self.outcome {
            SccOutcome::Admitted(_) => Some(true),
            SccOutcome::Refused | SccOutcome::Failed(_) => Some(false),
            SccOutcome::Unknown(_) => None,
        }
    }

    /// The policy that the pod gets.
    pub fn winner(&self) -> Option<&Candidate<'c>> {
        if let SccOutcome::Admitted(position) = self.outcome { self.candidates.get(position) } else { None }
    }

    /// Whether this is a running pod, which someone who is not known got admitted.
    pub(crate) fn is_taken_as_admitted(&self) -> bool {
        self.allowed() == Some(true) && self.winner().is_none()
    }

    /// The candidates that object, with the one that is easiest to satisfy first.
    pub fn closest(&self) -> Vec<&Candidate<'c>> {
        let mut objecting: Vec<_> =
            self.candidates.iter().filter(|candidate| !candidate.objections.is_empty()).collect();
        objecting.sort_by_key(|one| {
            (one.objections.iter().filter(|objection| objection.takes_grant()).count(), one.objections.len())
        });
        objecting
    }

    /// The policies that this pod could be given, from the one that allows least.
    fn on_offer(&self, view: View<'c>) -> impl Iterator<Item = &'c Object<SecurityPolicy>> {
        let all = narrowest_first(view, self.policy_kind).into_iter();
        all.filter(move |policy| !owners::is_of_another(view, policy, &self.submitted.namespace))
    }

    /// The policy that allows least among all that would admit the pod, usable or not.
    pub fn least_admitting(&self, view: View<'c>) -> Option<&'c Object<SecurityPolicy>> {
        self.on_offer(view).find(|policy| self.submitted.satisfies(policy))
    }

    /// The policies that edits can bring the pod under, from the one that allows least, each with its objections.
    pub fn reachable(&self, view: View<'c>) -> impl Iterator<Item = (&'c Object<SecurityPolicy>, Vec<Objection>)> {
        let with_objections = self.on_offer(view).map(|policy| (policy, self.submitted.objections(policy)));
        with_objections.filter(|(_, objections)| are_curable(objections))
    }

    /// Why the pod is not admitted, on one line. Empty if it is.
    pub fn message(&self) -> String {
        let heading = match (&self.outcome, self.policy_kind) {
            (SccOutcome::Admitted(_), _) => return String::new(),
            (SccOutcome::Failed(reason), _) => return reason.clone(),
            (SccOutcome::Unknown(missing), _) => return format!("the verdict depends on {missing}"),
            (SccOutcome::Refused, PolicyKind::Scc) => "unable to validate against any security context constraint",
            (SccOutcome::Refused, PolicyKind::Psp) => "PodSecurityPolicy: unable to admit pod",
        };
        let tried = self
            .closest()
            .into_iter()
            .map(|one| format!("{}: [{}]", one.policy.name(), itertools::join(&one.objections, ", ")));
        match itertools::join(tried, "; ").as_str() {
            "" => format!("{heading}: none is usable by user or serviceaccount"),
            tried => format!("{heading}: {tried}"),
        }
    }
}

/// Whether edits alone answer all of `objections`.
pub fn are_curable(objections: &[Objection]) -> bool {
    !objections.iter().any(|objection| objection.takes_grant() || objection.rests_on_assumption)
}

/// Whether a workload is in a namespace where OpenShift skips SCC admission.
pub fn is_system_namespace(view: View<'_>, workload: &Object<Workload>) -> bool {
    is_at_run_level(view, workload, view.namespace(workload.namespace()))
}

fn is_at_run_level(view: View<'_>, workload: &Object<Workload>, namespace: Option<&Object<Namespace>>) -> bool {
    let label = namespace.and_then(|namespace| namespace.meta.labels.get("openshift.io/run-level"));
    matches!(label, Some("0" | "1"))
        || named_namespace(view, workload).is_some_and(|name| RUN_LEVEL_NAMESPACES.contains(&name))
}

/// `None` for a workload that lands in `default` only because nobody named a namespace, and so stands for one in an
/// ordinary project.
fn named_namespace<'w>(view: View<'_>, workload: &'w Object<Workload>) -> Option<&'w str> {
    (!workload.meta.namespace_defaulted || view.settings.namespace.is_some()).then(|| workload.namespace())
}

/// The plugin that this cluster runs, if any.
pub fn policy_kind(view: View<'_>) -> Option<PolicyKind> {
    if view.settings.openshift().is_some() {
        return Some(PolicyKind::Scc);
    }
    let may_have_some = || !view.facts.psps.is_empty() || view.forbidden(&["PodSecurityPolicy"], "").is_some();
    let in_use = view.kube_version < PSP_REMOVED && may_have_some();
    (in_use && view.control_plane.plugin("PodSecurityPolicy") != Some(false)).then_some(PolicyKind::Psp)
}

/// Chooses a policy for the pod that `creator` asks for, and returns the pod as that policy leaves it.
pub fn judge<'c>(
    view: View<'c>,
    workload: &Object<Workload>,
    namespace: Option<&Object<Namespace>>,
    creator: Option<&User>,
) -> Option<(SccVerdict<'c>, Arc<Pod>)> {
    let skips_windows = view.settings.openshift().is_some_and(|release| release.has(SKIPS_WINDOWS));
    let skips_sccs = || (skips_windows && workload.pod.is_windows()) || is_at_run_level(view, workload, namespace);
    let policy_kind = policy_kind(view).filter(|policy_kind| *policy_kind == PolicyKind::Psp || !skips_sccs())?;
    let submitted = SubmittedPod::new(view, workload, namespace, policy_kind);
    let mut verdict = SccVerdict { policy_kind, submitted, candidates: Vec::new(), outcome: SccOutcome::Refused };
    let mut pod = workload.pod.clone();
    let read = [if policy_kind == PolicyKind::Scc { "SecurityContextConstraints" } else { "PodSecurityPolicy" }];
    if let Some(forbidden) = view.forbidden(&read, "").or_else(|| view.forbidden_rbac(workload.namespace())) {
        verdict.outcome = SccOutcome::Unknown(forbidden.to_string());
        return Some((verdict, pod));
    }
    match eligible(view, &verdict.submitted, policy_kind) {
        Ok(policies) => {
            let holders = Holders::of_pod(view, policy_kind, workload.namespace(), &workload.pod, creator);
            pod = choose(view, &policies, &holders, &mut verdict).unwrap_or(pod);
        }
        Err(reason) => verdict.outcome = SccOutcome::Failed(reason),
    }
    Some((verdict, pod))
}

/// The policies to try, or the reason for which OpenShift tries none.
fn eligible<'c>(
    view: View<'c>,
    submitted: &SubmittedPod,
    policy_kind: PolicyKind,
) -> Result<Vec<&'c Object<SecurityPolicy>>, String> {
    let mut policies = ordered(view, policy_kind);
    if let Some(required) = submitted.required_scc() {
        policies.retain(|scc| scc.name() == required);
        if policies.is_empty() {
            let missing = format!("securitycontextconstraints.security.openshift.io {required:?} not found");
            return Err(format!("failed to retrieve the required SCC {required:?}: {missing}"));
        }
    }
    let defect = |scc: &&Object<SecurityPolicy>| {
        let defect = scc.defect.as_deref().or_else(|| submitted.allocation.defect_for(scc))?;
        Some(format!("error creating provider for SCC {}: {defect}", scc.name()))
    };
    policies.iter().find_map(defect).map_or(Ok(policies), Err)
}

/// The first SCC that admits the pod wins. A PodSecurityPolicy that changes the pod wins only if none admits it as it is.
fn choose<'c>(
    view: View<'c>,
    policies: &[&'c Object<SecurityPolicy>],
    holders: &Holders<'c>,
    verdict: &mut SccVerdict<'c>,
) -> Option<Arc<Pod>> {
    let (submitted, mut chosen) = (&verdict.submitted, None);
    for &policy in policies {
        let access = holders.access(policy);
        if matches!(access, Ok(None)) {
            continue;
        }
        let mut objections = submitted.objections(policy);
        if are_overlooked(submitted, &objections) && passes_as_stored(view, policies, holders, submitted, policy) {
            objections.clear();
        }
        let might_admit = objections.iter().all(|objection| objection.rests_on_assumption);
        let undecided = match &access {
            Err(authorizer) if might_admit => Some(format!("the policy of the authorizer `{authorizer}`")),
            _ if might_admit && !objections.is_empty() => {
                Some("the `openshift.io/sa.scc.*` annotations of its Namespace".to_owned())
            }
            _ => None,
        };
        if let Some(missing) = undecided {
            verdict.outcome = SccOutcome::Unknown(missing);
            return None;
        }
        let Ok(Some(access)) = access else { continue };
        let pod = objections.is_empty().then(|| submitted.completed_by(policy));
        verdict.candidates.push(Candidate { policy, access, objections });
        let Some(pod) = pod else { continue };
        let is_final = verdict.policy_kind == PolicyKind::Scc || Arc::ptr_eq(&pod, &submitted.pod);
        if is_final || chosen.is_none() {
            (verdict.outcome, chosen) = (SccOutcome::Admitted(verdict.candidates.len() - 1), Some(pod));
        }
        if is_final {
            break;
        }
    }
    chosen
}

/// Whether all objections are to seccomp fields, in a release that chooses its SCC without seeing those.
fn are_overlooked(submitted: &SubmittedPod, objections: &[Objection]) -> bool {
    let is_to_field = |objection: &Objection| objection.cause.route.0.contains(&"seccompProfile".into());
    submitted.meets(IGNORES_SECCOMP_FIELDS) && !objections.is_empty() && objections.iter().all(is_to_field)
}

/// The plugin looks again once the API server has copied the fields to annotations. By then any usable SCC will do, if
/// it changes nothing.
fn passes_as_stored<'c>(
    view: View<'c>,
    policies: &[&'c Object<SecurityPolicy>],
    holders: &Holders<'c>,
    submitted: &SubmittedPod,
    chosen: &SecurityPolicy,
) -> bool {
    let stored = submitted.with(pod_strategy::prepare(submitted.completed_by(chosen), view.cluster));
    let mut usable = policies.iter().filter(|scc| matches!(holders.access(scc), Ok(Some(_))));
    usable.any(|scc| stored.satisfies(scc) && stored.completed_by(scc) == stored.pod)
}
