//! The proof of the generated ValidatingAdmissionPolicies: they are evaluated on every workload.

use clearance_admission::{PolicyOutcome, Request};
use clearance_cluster::Cluster;
use clearance_model::{route::SourceId, user::User, version::KubeVersion};
use itertools::Itertools;

use super::reliance;
use crate::migrate::{Breakage, PlanAction, proof::judge_each, rehearsal::Rehearsal};

/// The first release that serves `v1` of ValidatingAdmissionPolicy.
pub(super) const ADMISSION_POLICIES: KubeVersion = KubeVersion(30);

/// The cluster once PodSecurityPolicy is gone, and `actions` have created the policies.
pub(super) fn with_policies(mut rehearsal: Rehearsal, actions: &[PlanAction]) -> Cluster {
    rehearsal.objects.psps.clear();
    rehearsal.run(ADMISSION_POLICIES);
    rehearsal.perform(actions);
    rehearsal.cluster()
}

/// The workloads that run `before` the step, and that the new policies refuse `after` it.
pub(super) fn refused(before: &Cluster, after: &Cluster, plugin_is_on: bool) -> Vec<Breakage> {
    let chain = clearance_policy::chain(after);
    let nobody = || User::impersonated("a user with no grants", &[]);
    let judged = after.workloads.iter().zip(judge_each(before)).filter_map(|(workload, earlier)| {
        // The step that disables the plugin lists those that it does not admit.
        if reliance::is_settled(workload) || plugin_is_on && !earlier.trace.passes_scc() {
            return None;
        }
        let request = Request::of_workload(after.view_from(workload), workload);
        let trace = chain.admit(Request { user: request.user.clone().or_else(|| Some(nobody())), ..request });
        let result = trace.policies.iter().find(|result| result.source.origin.source == SourceId::PLANNED)?;
        let filled = reliance::differences(trace.pod.as_ref()?, &earlier.pod).iter().join(", ");
        let lost = if filled.is_empty() { filled } else { format!("; its policy changes {filled}") };
        let reason = format!("policy `{}`: {}{lost}", result.policy, result.message);
        Some(match result.result {
            PolicyOutcome::Unknown => Breakage::unknown(workload.full_name(), reason),
            PolicyOutcome::Fail | PolicyOutcome::Error => Breakage::certain(workload.full_name(), reason),
        })
    });
    judged.collect()
}
