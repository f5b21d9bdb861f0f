//! What the rules on starting share.

use clearance_model::{cause::Cause, edit::Fix, route::Route};
use clearance_node::{
    start,
    start::{ContainerStart, StartProblem},
};

use crate::{
    finding::{Finding, Rule},
    survey::Judged,
    trial,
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

/// A finding at `route` in the pod. Its help ends with the grant that the cure needs, if it needs one.
/// The cure is kept only if the container, once it is admitted with it, no longer has the problem.
pub fn finding(
    rule: &'static Rule,
    judged: &Judged<'_>,
    start: &ContainerStart<'_>,
    problem: &StartProblem,
    route: &Route,
    help: &str,
) -> Finding {
    let message = format!("container `{}` will {problem}", start.container.name);
    let is_certain =
        start.image.is_some() || matches!(problem, StartProblem::Stop(_) | StartProblem::UnreadableKey { .. });
    let cure = if is_certain { start.cure(problem) } else { Vec::new() };
    let judge = |after: &Judged<'_>| {
        let again = start::containers(after.view, after.workload, &after.pod).find(|again| again.slot == start.slot);
        let persists = again.is_some_and(|again| again.problems().iter().any(|other| other.is_like(problem)));
        (persists, trial::new_grant(judged, after))
    };
    let (persists, grant) = trial::of_finding(judged, &cure, judge).unwrap_or_default();
    let grant = grant.map(|grant| format!("; the change to the manifest needs {grant}")).unwrap_or_default();
    Finding::new(rule, judged.workload, judged.workload.pod_route(route), message)
        .help(format!("{help}{grant}"))
        .fix(Fix::all(cure.iter().filter(|_| !persists).filter_map(|cause| cause.fix(judged.workload))))
}

/// The advice to run as `uid`, with the grant that this needs.
pub fn as_user(judged: &Judged<'_>, start: &ContainerStart<'_>, uid: i64, advice: String) -> String {
    trial::with_grant(judged, &[Cause::set(start.slot.context("runAsUser"), uid, None)], advice)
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
