//! User and group IDs: `runAsUser`, `runAsNonRoot`, `runAsGroup`, `fsGroup` and `supplementalGroups`.

use clearance_model::{
    cause::{Cause, risk},
    data::openshift::MARKS_NON_ROOT,
    pod::{Pod, pod_context},
    security_context::Groups,
    security_policy::{IdRange, Ids},
};

use super::{Objection, Objections, Trial};

/// The first number of the namespace's range is the only `fsGroup` that it allows.
fn allocated_fs_group(trial: &Trial<'_>) -> Vec<IdRange> {
    trial.submitted.allocation.groups.first().map(|range| IdRange { max: range.min, ..*range }).into_iter().collect()
}

fn default_id(ids: &Ids, allocated: &[IdRange]) -> Option<i64> {
    match ids {
        Ids::Exactly(id) => Some(*id),
        Ids::Must(ranges) => ranges.first().map(|range| range.min),
        Ids::Allocated => allocated.first().map(|range| range.min),
        Ids::Any | Ids::NonRoot | Ids::May(_) => None,
    }
}

pub(super) fn generate(trial: &Trial<'_>, pod: &mut Pod) {
    let (policy, allocation) = (trial.policy, &trial.submitted.allocation);
    let marks_non_root = trial.submitted.meets(MARKS_NON_ROOT);
    let own = &mut pod.spec.security_context;
    if let Some(group) =
        default_id(&policy.supplemental_groups, &allocation.groups).filter(|_| own.supplemental_groups.is_empty())
    {
        own.supplemental_groups = Groups(Some([group].into()));
    }
    own.fs_group = own.fs_group.or(default_id(&policy.fs_group, &allocation.groups));

    let (pod_user, pod_group, pod_non_root) = (own.run_as_user, own.run_as_group, own.run_as_non_root);
    for context in pod.containers_mut().map(|container| &mut container.security_context) {
        if context.run_as_user.or(pod_user).is_none() {
            context.run_as_user = default_id(&policy.run_as_user, &allocation.users);
        }
        if context.run_as_group.or(pod_group).is_none() {
            context.run_as_group = default_id(&policy.run_as_group, &[]);
        }
        let is_non_root = context
            .run_as_user
            .or(pod_user)
            .map_or(policy.run_as_user == Ids::NonRoot, |user| marks_non_root && user > 0);
        if is_non_root && context.run_as_non_root.or(pod_non_root).is_none() {
            context.run_as_non_root = Some(true);
        }
    }
}

/// The objection, if any, to an ID that the pod itself sets.
fn judge(
    trial: &Trial<'_>,
    ids: &Ids,
    allocated: &[IdRange],
    id: i64,
    cause: impl FnOnce() -> Cause,
) -> Option<Objection> {
    let rests_on_assumption = *ids == Ids::Allocated && trial.submitted.allocation.cannot_judge(id);
    let outside = |ranges: &[IdRange]| {
        (rests_on_assumption || !IdRange::any_holds(ranges, id))
            .then(|| format!("must be in the ranges: {}", itertools::join(ranges, ", ")))
    };
    let reason = match ids {
        Ids::Any => None,
        Ids::NonRoot => (id == 0).then(|| "running with the root UID is forbidden".into()),
        Ids::Exactly(only) => (id != *only).then(|| format!("must be: {only}")),
        Ids::Must(ranges) | Ids::May(ranges) => outside(ranges),
        Ids::Allocated => outside(allocated),
    }?;
    Some(Objection { cause: cause(), reason: format!("Invalid value: {id}: {reason}"), rests_on_assumption })
}

pub(super) fn validate(trial: &Trial<'_>, objections: &mut Objections) {
    let (policy, allocation, written) = (trial.policy, &trial.submitted.allocation, trial.pod);
    let own = &written.spec.security_context;
    let mut check = |ids: &Ids, allocated: &[IdRange], id: Option<i64>, cause: &dyn Fn() -> Cause| {
        id.and_then(|id| judge(trial, ids, allocated, id, cause))
            .into_iter()
            .for_each(|objection| objections.push(objection));
    };
    let drop_group = |route| Cause::remove(route, risk::OTHER_GROUP);
    check(&policy.fs_group, &allocated_fs_group(trial), own.fs_group, &|| drop_group(pod_context("fsGroup")));
    for (index, group) in own.supplemental_groups.iter().enumerate() {
        check(&policy.supplemental_groups, &allocation.groups, Some(*group), &|| {
            drop_group(pod_context("supplementalGroups").to(index))
        });
    }
    for (slot, container) in written.containers() {
        let context = &container.security_context;
        let route = |field: &str, is_own: bool| if is_own { slot.context(field) } else { pod_context(field) };
        let user = context.run_as_user.or(own.run_as_user);
        check(&policy.run_as_user, &allocation.users, user, &|| {
            let route = route("runAsUser", context.run_as_user.is_some());
            // Whoever asks for root by number means it.
            if user == Some(0) { Cause::needed(route) } else { Cause::remove(route, risk::OTHER_USER) }
        });
        let group = context.run_as_group.or(own.run_as_group);
        check(&policy.run_as_group, &[], group, &|| drop_group(route("runAsGroup", context.run_as_group.is_some())));
    }
    // A template loses an empty list when it is stored. In a pod it stands in the way of the policy's default.
    let is_emptied = trial.submitted.is_bare && own.supplemental_groups.0.as_deref() == Some(&[]);
    if is_emptied && matches!(policy.supplemental_groups, Ids::Must(_) | Ids::Allocated) {
        let reason = "Invalid value: []: unable to validate empty groups against required ranges";
        objections.add(drop_group(pod_context("supplementalGroups")), reason);
    }
    for (slot, container) in written.containers().filter(|_| policy.run_as_user == Ids::NonRoot) {
        let setting = container.security_context.run_as_non_root;
        if setting.or(own.run_as_non_root) == Some(false) {
            let route = if setting.is_some() { slot.context("runAsNonRoot") } else { pod_context("runAsNonRoot") };
            objections.add(Cause::set(route, true, risk::ROOT_IMAGE), "Invalid value: false: must be true");
        }
    }
}
