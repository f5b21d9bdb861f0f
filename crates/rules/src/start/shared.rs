//! What the rules on starting share.

use clearance_model::{edit::Fix, route::Route};
use clearance_node::{
    start,
    start::{ContainerStart, StartProblem},
};

use crate::{
    finding::{Finding, Rule},
    survey::Judged,
};

/// The flags of the examples that need an image.
pub(crate) const WITH_IMAGES: &[&str] = &["--images", "examples/images/images.json"];

/// The note on an answer that only the image could overturn.
pub(crate) const UNLESS_FILE: &str =
    "unless the program's file grants the capability; --images or --pull would decide it";

/// A pod that its policy refuses lacks the user and the capabilities that it would get.
pub fn starts<'j>(judged: &'j Judged<'_>) -> impl Iterator<Item = ContainerStart<'j>> {
    let is_complete = judged.trace.passes_scc() && judged.trace.invalid.is_empty() && !judged.pod.is_windows();
    is_complete.then(|| start::containers(judged.view, judged.workload, &judged.pod)).into_iter().flatten()
}

/// The same, at no cost where no image is known.
pub(crate) fn starts_with_images<'j>(judged: &'j Judged<'_>) -> impl Iterator<Item = ContainerStart<'j>> {
    judged.view.settings.images.as_ref().map(|_| starts(judged)).into_iter().flatten()
}

/// A finding at `route` in the pod, with the cure of `trouble` where the image is known.
pub fn finding(
    rule: &'static Rule,
    judged: &Judged<'_>,
    start: &ContainerStart<'_>,
    problem: &StartProblem,
    route: &Route,
) -> Finding {
    let message = format!("container `{}` will {problem}", start.container.name);
    let cure = if start.image.is_some() { start.cure(problem) } else { Vec::new() };
    Finding::new(rule, judged.workload, judged.workload.pod_route(route), message)
        .fix(Fix::all(cure.iter().filter_map(|cause| cause.fix(judged.workload))))
}

/// Who the process is, for a label.
pub fn user(start: &ContainerStart<'_>) -> String {
    let groups = itertools::join(start.groups.iter().flatten(), ", ");
    start.uid.map(|uid| format!("runs as UID {uid}, in groups {groups}")).unwrap_or_default()
}

/// The field of the container if it is `own`, else that of the pod.
pub fn inherited(start: &ContainerStart<'_>, field: &str, own: bool) -> Route {
    if own { start.slot.context(field) } else { clearance_model::pod::pod_context(field) }
}
