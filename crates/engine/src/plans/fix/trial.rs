//! Tries edits on a copy of a workload, to learn what the cluster's own policies would say of them.

use serde::Deserialize;
use serde_json::Value;

use crate::{
    admission::{Request, Trace, policies, whole},
    gates::cause::{Cause, Cure},
    model::{Meta, edit::Change, written::WrittenWorkload},
    route::Step,
    survey::Judged,
};

/// Whether a policy that does not refuse the workload now would refuse it after the cures of `causes`.
pub(super) fn provokes_policy(judged: &Judged<'_>, causes: &[Cause]) -> bool {
    let (view, workload) = (judged.view, judged.workload);
    if causes.is_empty() || !policies::are_present(view.cluster) {
        return false;
    }
    let Some(mut object) = view.original(workload.origin) else { return false };
    for cause in causes {
        let route = workload.pod_route(&cause.route);
        let value = match &cause.cure {
            Cure::Grant => continue,
            Cure::Edit { change: Change::Set(value), .. } => value.clone(),
            Cure::Edit { change: Change::Remove, .. } => Value::Null,
            Cure::Edit { change: Change::Append(item), .. } => {
                let list = route.0.iter().fold(&object, |inner, step| match step {
                    Step::Key(key) => &inner[key.as_str()],
                    Step::Index(index) => &inner[index],
                });
                list.as_array().into_iter().flatten().chain([item]).cloned().collect()
            }
        };
        whole::set(&mut object, &route, value);
    }
    let written =
        WrittenWorkload::new(&object, workload.shape).ok().flatten().zip(Meta::deserialize(&object["metadata"]).ok());
    let Some(edited) = written.and_then(|(written, meta)| written.decode(meta).ok()) else { return false };
    let edited = workload.with(edited.body);
    let before = Trace::of(Request::of(view, workload)).record.policies;
    let after = Trace::of(Request { object: Some(&object), ..Request::of(view, &edited) }).record.policies;
    let mut refusals = after.iter().filter(|result| result.is_refusal());
    refusals.any(|new| !before.iter().any(|old| old.is_refusal() && old.policy == new.policy))
}
