//! Tries edits on a copy of a workload, to learn what the cluster's own policies would say of them.

use clearance_model::cause::Cause;
use clearance_rules::{survey::Judged, trial};

/// Whether a policy that does not refuse the workload now would refuse it after the cures of `causes`.
pub(super) fn provokes_policy(judged: &Judged<'_>, causes: &[Cause]) -> bool {
    let is_newly_refused = |after: &Judged<'_>| {
        let mut refusals = after.trace.policies.iter().filter(|result| result.is_refusal());
        refusals.any(|new| !judged.trace.policies.iter().any(|old| old.is_refusal() && old.policy == new.policy))
    };
    clearance_policy::has_policies(judged.view.cluster) && trial::after(judged, causes, is_newly_refused) == Some(true)
}
