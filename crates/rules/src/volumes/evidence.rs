//! The places and cures that several volume rules show.

use std::{cell::LazyCell, sync::Arc};

use clearance_admission::{Request, Trace};
use clearance_model::{
    edit::{Change, Edit, Fix},
    pod::{Pod, pod_context},
    route,
    route::Route,
};
use clearance_node::{
    ownership::{Ownership, PodVolume, Storage},
    start,
};
use serde_json::json;

use crate::{finding::Finding, survey::Judged};

/// The `fsGroup` that the pod runs with.
pub(crate) fn admitted_group(judged: &Judged<'_>) -> Option<i64> {
    judged.pod.spec.security_context.fs_group
}

/// The `fsGroup` in the manifest.
pub(crate) fn written_group(judged: &Judged<'_>) -> Option<i64> {
    judged.workload.pod.spec.security_context.fs_group
}

/// The policy that a pod is admitted under, in words.
pub(crate) fn chosen_policy(trace: &Trace<'_>) -> Option<String> {
    let verdict = trace.scc.as_ref()?;
    Some(format!("{} `{}`", verdict.policy_kind, verdict.winner()?.policy.name()))
}

/// For each volume, why the written `fsGroup` cannot simply give way to a supplemental group for its sake.
pub(crate) fn swap_obstacles<'j>(judged: &'j Judged<'_>) -> impl Fn(&PodVolume<'_>) -> Option<String> + 'j {
    let refilled = LazyCell::new(|| lost_key(judged).or_else(|| refill(judged)));
    move |volume| match dependent_volume(judged, volume) {
        Some(other) => Some(format!("volume `{}` needs the `fsGroup`", other.name)),
        None => refilled.clone(),
    }
}

/// A supplemental group does not open a mounted key.
fn lost_key(judged: &Judged<'_>) -> Option<String> {
    let mut without =
        judged.pod.launches.volumes.iter().any(|one| one.is_private()).then(|| Pod::clone(&judged.pod))?;
    without.spec.security_context.fs_group = None;
    let mut starts = start::containers(judged.view, judged.workload, &without);
    starts.find_map(|start| {
        let problem = start.unreadable_keys().pop()?;
        Some(format!("without the `fsGroup`, container `{}` would {problem}", start.container.name))
    })
}

/// Without the field the pod may get another policy, so only admission can tell.
pub(super) fn refill(judged: &Judged<'_>) -> Option<String> {
    judged.trace.scc.as_ref()?;
    let mut without = judged.workload.clone();
    Arc::make_mut(&mut without.body.pod).spec.security_context.fs_group = None;
    let request = Request { user: judged.trace.creator.clone(), ..Request::of_workload(judged.view, &without) };
    let trace = clearance_policy::chain(judged.view.cluster).admit(request);
    trace.pod.as_ref()?.spec.security_context.fs_group?;
    Some(format!("without the `fsGroup`, {} would add one", chosen_policy(&trace)?))
}

/// The route from the workload to its `fsGroup`.
pub(crate) fn group_route(judged: &Judged<'_>) -> Route {
    judged.workload.pod_route(&pod_context("fsGroup"))
}

/// The shared volumes whose files the kubelet changes.
pub(crate) fn rewritten_shares<'j, 'c>(judged: &'j Judged<'c>) -> impl Iterator<Item = &'j PodVolume<'c>> {
    judged.volumes.iter().filter(|volume| volume.ownership.walks() && volume.is_shared())
}

/// ``claim `data` (ReadWriteMany)``, or ``volume `data` ``.
pub fn subject(volume: &PodVolume<'_>) -> String {
    match volume.binding.as_deref().and_then(|binding| Some((binding.claim_name?, binding.access_modes()))) {
        Some((claim, [])) => format!("claim `{claim}`"),
        Some((claim, modes)) => format!("claim `{claim}` ({})", modes.join(", ")),
        None => format!("volume `{}`", volume.name),
    }
}

/// Adds the object that decides what happens to `volume`, and the assumptions behind the answer.
pub(crate) fn with_storage(finding: Finding, judged: &Judged<'_>, volume: &PodVolume<'_>) -> Finding {
    let binding = volume.binding.as_deref().copied().unwrap_or_default();
    let uses = format!("{} uses {}", subject(volume), volume.storage);
    let finding = match (volume.storage.driver().and_then(|driver| driver.object), binding.volume, binding.class) {
        (Some(driver), ..) => finding
            .related(driver.place(route!["spec", "fsGroupPolicy"]), format!("{} uses this driver", subject(volume))),
        (_, Some(bound), _) => finding.related(bound.place(route!["spec", bound.spec.volume.source.key()]), uses),
        (.., Some(class)) => finding.related(class.place(route!["provisioner"]), uses),
        _ => finding.related(judged.workload.place(volume.route(judged.workload)), uses),
    };
    volume.assumptions().into_iter().fold(finding, Finding::note)
}

/// How the owner of the storage turns the walk off for every pod.
pub(crate) fn driver_opt_out(volume: &PodVolume<'_>) -> Option<String> {
    match volume.storage {
        _ if volume.is_up_to_driver() => {
            Some("set `fsGroupChangePolicy: None` beside the storage's `protocol: nfs`".into())
        }
        Storage::Csi(csi) => Some(format!("set `fsGroupPolicy: None` on CSIDriver `{}`", csi.driver.name)),
        Storage::Flex(driver) => Some(format!("have `{}` answer `FSGroup: false` to `init`", driver.name)),
        _ => None,
    }
}

/// Another volume that would stop being writable without the `fsGroup`.
fn dependent_volume<'j, 'c>(judged: &'j Judged<'c>, apart_from: &PodVolume<'_>) -> Option<&'j PodVolume<'c>> {
    judged.volumes.iter().find(|other| {
        let is_served = other.ownership == Ownership::Delegated || (other.ownership.walks() && !other.is_shared());
        is_served && other.storage.is_persistent() && other.name != apart_from.name
    })
}

/// Replaces the written `fsGroup` with the same supplemental group.
pub(crate) fn swap_for_supplemental_group(judged: &Judged<'_>, risk: Option<&'static str>) -> Option<Fix> {
    let context = &judged.workload.pod.spec.security_context;
    let group = context.fs_group?;
    let edit = |field, change| Edit { place: judged.workload.pod_place(&pod_context(field)), change };
    let edits = [
        (!context.supplemental_groups.contains(&group))
            .then(|| edit("supplementalGroups", Change::Append(json!(group)))),
        Some(edit("fsGroup", Change::Remove)),
        context.fs_group_change_policy.as_ref().map(|_| edit("fsGroupChangePolicy", Change::Remove)),
    ];
    Some(Fix { edits: edits.into_iter().flatten().collect(), risk })
}

/// The risk of that swap on a volume that the kubelet would have walked.
pub(crate) const GROUP_MUST_HAVE_ACCESS: &str = "the files that the pod uses must already be accessible to the group";
