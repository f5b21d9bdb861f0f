//! Judges a workload again with a cure in place, before the cure is offered.

use clearance_admission::{Body, Request};
use clearance_model::{cause::Cause, written};
use clearance_node::start;

use crate::survey::Judged;

/// A pod with more containers and mounts than this has so many findings that a trial for each would take too long.
const LARGEST: usize = 200;

/// What `ask` says of the workload after the cures of `causes`. `None` where no manifest holds its pod.
pub fn after<T>(judged: &Judged<'_>, causes: &[Cause], ask: impl FnOnce(&Judged<'_>) -> T) -> Option<T> {
    let (view, workload) = (judged.view, judged.workload);
    let mut object = (!causes.is_empty()).then(|| view.manifest_of(workload))??;
    start::edit_object(&mut object, workload, causes);
    let edited = workload.with(written::decode_whole(&object, workload.shape).ok()??.body);
    let request = Request { object: Body::Given(&object), ..Request::of_workload(view, &edited) };
    Some(ask(&Judged::after(clearance_policy::chain(view.cluster).admit(request).into(), &edited, 1)))
}

/// The same for one finding's cure.
pub(crate) fn of_finding<T>(judged: &Judged<'_>, causes: &[Cause], ask: impl FnOnce(&Judged<'_>) -> T) -> Option<T> {
    let size: usize = judged.pod.containers().take(LARGEST + 1).map(|(_, one)| 1 + one.volume_mounts.len()).sum();
    (size <= LARGEST).then(|| after(judged, causes, ask))?
}

/// The grant that a workload needs `after` a cure and did not need `before`, in words.
pub(crate) fn new_grant(before: &Judged<'_>, after: &Judged<'_>) -> Option<String> {
    if before.trace.passes_security() == Some(false) {
        return None;
    }
    match after.trace.scc.as_ref().filter(|verdict| verdict.allowed() == Some(false)) {
        Some(verdict) => Some(match verdict.least_admitting(after.view) {
            Some(policy) => {
                let (kind, account) = (verdict.policy_kind, after.pod.service_account());
                format!("a grant of {kind} `{}` to service account `{account}`", policy.name())
            }
            None => format!("a new {}", verdict.policy_kind),
        }),
        None => (after.trace.passes_security() == Some(false))
            .then(|| format!("Pod Security's level `{}`", after.pod_security.least_level)),
    }
}

/// `advice`, and the grant that it needs once `causes` have made it so.
pub(crate) fn with_grant(judged: &Judged<'_>, causes: &[Cause], advice: String) -> String {
    // A pod that is refused already needs no new grant.
    if judged.trace.passes_security() == Some(false) {
        return advice;
    }
    match of_finding(judged, causes, |after| new_grant(judged, after)).flatten() {
        Some(grant) => format!("{advice}, which needs {grant}"),
        None => advice,
    }
}
