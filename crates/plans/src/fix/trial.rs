//! Tries edits on a copy of a workload, to learn what the cluster's own policies would say of them.

use clearance_admission::{Body, Request};
use clearance_model::{
    Meta,
    cause::{Cause, Cure},
    edit::Change,
    json::at_route,
    json_edit::set,
    route::Route,
    written::WrittenWorkload,
};
use clearance_rules::survey::Judged;
use serde::Deserialize;
use serde_json::Value;

/// Whether a policy that does not refuse the workload now would refuse it after the cures of `causes`.
pub(super) fn provokes_policy(judged: &Judged<'_>, causes: &[Cause]) -> bool {
    let (view, workload) = (judged.view, judged.workload);
    if causes.is_empty() || !clearance_policy::has_policies(view.cluster) {
        return false;
    }
    let Some(mut object) = view.manifest_of(workload) else { return false };
    for cause in causes {
        let route = workload.shape.template.iter().copied().fold(Route::default(), Route::to).join(&cause.route);
        let value = match &cause.cure {
            Cure::Grant => continue,
            Cure::Edit { change: Change::Set(value), .. } => value.clone(),
            Cure::Edit { change: Change::Remove, .. } => Value::Null,
            Cure::Edit { change: Change::Append(item), .. } => {
                let list = at_route(&object, &route.0);
                list.as_array().into_iter().flatten().chain([item]).cloned().collect()
            }
        };
        set(&mut object, &route, value);
    }
    let written =
        WrittenWorkload::new(&object, workload.shape).ok().flatten().zip(Meta::deserialize(&object["metadata"]).ok());
    let Some(edited) = written.and_then(|(written, meta)| written.decode(meta).ok()) else { return false };
    let edited = workload.with(edited.body);
    let request = Request { object: Body::Given(&object), ..Request::of_workload(view, &edited) };
    let (before, after) = (&judged.trace.policies, clearance_policy::chain(view.cluster).admit(request).policies);
    let mut refusals = after.iter().filter(|result| result.is_refusal());
    refusals.any(|new| !before.iter().any(|old| old.is_refusal() && old.policy == new.policy))
}
