//! Holds the edits that get a pod admitted to what its images need.

use std::sync::Arc;

use clearance_admission::scc::{Objection, SccVerdict};
use clearance_cluster::View;
use clearance_model::{
    Object,
    capability::CapabilitySet,
    cause::{Cause, Cure, risk},
    pod::Pod,
    security_policy::SecurityPolicy,
    workload::Workload,
};

use super::{ContainerStart, StartFailure, StartProblem, containers, edited::edited};

/// A cure can bring the next trouble to light: the user, then the program, then its folders and ports.
const MOST_ROUNDS: usize = 4;

/// Edits that harm no container whose image is known.
#[derive(Default)]
pub struct Edits {
    pub causes: Vec<Cause>,
    /// What keeps those from doing harm, each with the harm.
    pub safeguards: Vec<(Cause, String)>,
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.causes.is_empty() && self.safeguards.is_empty()
    }
}

/// What `causes` need beside them, or the harm that nothing prevents. `admit` gives a pod as the target leaves it,
/// with the number of the target's objections.
pub fn guard(
    view: View<'_>,
    workload: &Object<Workload>,
    pod: &Pod,
    mut causes: Vec<Cause>,
    admit: impl Fn(Pod) -> (Arc<Pod>, usize),
) -> Result<Edits, String> {
    let mut safeguards = Vec::<(Cause, String)>::new();
    if view.settings.images.as_ref().is_none() {
        return Ok(Edits { causes, safeguards });
    }
    let before: Vec<_> = containers(view, workload, pod).collect();
    let (mut admitted, objections) = admit(edited(pod, &causes));
    for round in 1.. {
        let known = safeguards.len();
        for (start, before) in containers(view, workload, &admitted).zip(&before) {
            for (cure, harm) in harms(&start, before) {
                if cure.is_empty() || round > MOST_ROUNDS {
                    return Err(harm);
                }
                safeguards.extend(cure.into_iter().map(|cause| (cause, harm.clone())));
            }
        }
        let Some((_, harm)) = safeguards.get(known) else { break };
        let (next, count) = admit(edited(pod, causes.iter().chain(safeguards.iter().map(|(cause, _)| cause))));
        if count > objections {
            return Err(harm.clone());
        }
        admitted = next;
    }
    let starts: Vec<_> = containers(view, workload, &admitted).collect();
    causes.iter_mut().for_each(|cause| weigh(cause, &starts));
    Ok(Edits { causes, safeguards })
}

/// The same for the edits that meet the `objections` of an SCC or a PodSecurityPolicy.
pub fn guard_under(
    view: View<'_>,
    workload: &Object<Workload>,
    verdict: &SccVerdict<'_>,
    policy: &SecurityPolicy,
    objections: &[Objection],
) -> Result<Edits, String> {
    let admit = |pod: Pod| {
        let submitted = verdict.submitted.with(pod.into());
        (submitted.completed_by(policy), submitted.objections(policy).len())
    };
    let causes = objections.iter().map(|objection| objection.cause.clone()).collect();
    guard(view, workload, &verdict.submitted.pod, causes, admit)
}

/// The policy that allows least among those that harmless edits can bring the pod under, with its objections. An edit
/// that spares a wider policy is worth making.
pub fn least_reachable<'c>(
    view: View<'c>,
    workload: &Object<Workload>,
    verdict: &SccVerdict<'c>,
) -> Option<(&'c Object<SecurityPolicy>, Vec<Objection>)> {
    verdict
        .reachable(view)
        .find(|(policy, objections)| guard_under(view, workload, verdict, policy, objections).is_ok())
}

/// Each trouble that is new, with its cure.
fn harms(start: &ContainerStart<'_>, earlier: &ContainerStart<'_>) -> Vec<(Vec<Cause>, String)> {
    let (name, before) = (&start.container.name, earlier.problems());
    // What did not start before has troubles that could not be seen, and that its own finding leads to.
    let was_stopped = matches!(before[..], [StartProblem::Stop(_)]);
    let is_new = |problem: &StartProblem| match problem {
        StartProblem::Folder(folder) if folder.is_home() && !folder.is_empty => false,
        StartProblem::ClosedFolder { mount: None, .. } if !start.names_working_directory() => false,
        _ => start.image.is_some() && !was_stopped && !before.iter().any(|old| old.is_like(problem)),
    };
    // A folder of the user that the manifest named is nobody's once an edit removes that user.
    let folders = earlier.folders.iter().flatten().zip(start.folders.iter().flatten());
    let disowned = folders.filter(|(was, now)| {
        was.is_meant && !now.is_meant && [was.writable, now.writable] == [Some(true), Some(false)]
    });
    let new =
        start.problems().into_iter().chain(disowned.map(|(_, now)| StartProblem::Folder(now.clone()))).filter(is_new);
    let mut harms: Vec<_> = new
        .map(|problem| (start.cure(&problem), format!("container `{name}` would {problem}{}", hint(start, &problem))))
        .collect();
    // A script may start the program that has this one, and `restricted` allows it.
    let binder = CapabilitySet::NET_BIND_SERVICE;
    let loses =
        start.files().zip(start.gainable()).is_some_and(|(files, kept)| (files.capabilities - kept).overlaps(binder));
    let dropped_by_name =
        || start.container.security_context.capabilities.drop.iter().any(|name| name.ends_with("NET_BIND_SERVICE"));
    if harms.is_empty() && loses && !was_stopped && start.is_written() && !dropped_by_name() {
        let harm = format!("a program of container `{name}` would lose the capability that its file permits");
        harms.extend(Some((start.keeping(binder), harm)).filter(|(cure, _)| !cure.is_empty()));
    }
    harms
}

/// A Dockerfile does not show the UID that would cure a named user.
fn hint(start: &ContainerStart<'_>, problem: &StartProblem) -> &'static str {
    match problem {
        StartProblem::Stop(StartFailure::NamedUser(_)) if start.files().is_none() => {
            " (give `USER` a number, or pass the built image with --images or --pull)"
        }
        _ => "",
    }
}

/// Takes the mark off an edit that the images show to be harmless.
fn weigh(cause: &mut Cause, starts: &[ContainerStart<'_>]) {
    let own = starts.iter().find(|start| cause.route.0.starts_with(&start.slot.route().0));
    let reached = own.map_or(starts, std::slice::from_ref);
    let Cure::Edit { risk, .. } = &mut cause.cure else { return };
    let all = |holds: fn(&ContainerStart<'_>) -> bool| reached.iter().all(holds);
    *risk = match *risk {
        Some(risk::ROOT_IMAGE) if all(|start| start.stop.is_none() && start.uid > Some(0)) => None,
        Some(risk::CAPABILITIES) if all(|start| start.uid > Some(0) && start.keeps_file_capabilities()) => None,
        Some(risk::CAPABILITIES) if all(|start| start.files().is_some()) => Some(risk::CAPABILITIES_IN_USE),
        Some(risk::SETUID) if all(|start| start.files().is_some_and(|files| !files.has_set_id)) => None,
        Some(risk::SETUID) if all(|start| start.files().is_some()) => Some(risk::SETUID_IN_IMAGE),
        other => other,
    };
}
