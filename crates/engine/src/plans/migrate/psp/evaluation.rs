//! The proof of the generated ValidatingAdmissionPolicies: they are evaluated on every workload.

use itertools::Itertools;
use serde_json::Value;

use super::reliance;
use crate::{
    admission,
    admission::{PolicyOutcome, Request, Trace, policies},
    cluster::Cluster,
    model::user::User,
    plans::migrate::{Breakage, PlanAction, proof::admissions, rehearsal::Rehearsal},
    version::KubeVersion,
};

/// The first release that serves `v1` of ValidatingAdmissionPolicy.
pub(super) const ADMISSION_POLICIES: KubeVersion = KubeVersion(30);

/// The cluster once PodSecurityPolicy is gone, and `actions` have created `objects`.
pub(super) fn with_policies(mut rehearsal: Rehearsal, actions: &[PlanAction], objects: Vec<Value>) -> Cluster {
    rehearsal.objects.psps.clear();
    rehearsal.run(ADMISSION_POLICIES);
    rehearsal.perform(actions);
    let cluster = rehearsal.cluster();
    policies::plan(&cluster, objects);
    cluster
}

/// The workloads that run `before` the step, and that the new policies refuse `after` it.
pub(super) fn refused(before: &Cluster, after: &Cluster, plugin_is_on: bool) -> Vec<Breakage> {
    if admission::installed(after).is_empty() {
        return vec![Breakage::unknown("the policies", "this cluster was made without the engine that evaluates them")];
    }
    let nobody = || User::impersonated("a user with no grants", &[]);
    let judged = after.workloads.iter().zip(admissions(before)).filter_map(|(workload, earlier)| {
        // The step that disables the plugin lists those that it does not admit.
        if reliance::is_settled(workload) || plugin_is_on && !earlier.passes_policy() {
            return None;
        }
        let request = Request::of(after.view_from(workload), workload);
        let trace = Trace::of(Request { creator: request.creator.clone().or_else(|| Some(nobody())), ..request });
        let result = trace.record.policies.iter().find(|result| result.source.origin.is_built_in())?;
        let filled = reliance::differences(&trace.admission.pod, &earlier.pod).iter().join(", ");
        let lost = if filled.is_empty() { filled } else { format!("; its policy changes {filled}") };
        let reason = format!("policy `{}`: {}{lost}", result.policy, result.message);
        Some(match result.result {
            PolicyOutcome::Unknown => Breakage::unknown(workload.full_name(), reason),
            PolicyOutcome::Fail | PolicyOutcome::Error => Breakage::certain(workload.full_name(), reason),
        })
    });
    judged.collect()
}
