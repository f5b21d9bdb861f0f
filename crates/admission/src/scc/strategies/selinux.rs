//! `seLinuxOptions`.

use clearance_model::{
    cause::{Cause, risk},
    pod::{Pod, pod_context},
    security_context::SeLinuxOptions,
};

use super::{Objection, Objections, Trial};

/// Whether the policy takes its level from the namespace.
fn uses_namespace_level(trial: &Trial<'_>) -> bool {
    trial.is_scc() && trial.policy.selinux.as_ref().is_some_and(|label| label.level.is_empty())
}

fn required(trial: &Trial<'_>) -> Option<SeLinuxOptions> {
    let label = trial.policy.selinux.clone()?;
    Some(if uses_namespace_level(trial) {
        SeLinuxOptions { level: trial.submitted.allocation.level.clone(), ..label }
    } else {
        label
    })
}

/// Containers inherit the pod's label, so none needs its own.
pub(super) fn generate(trial: &Trial<'_>, pod: &mut Pod) {
    if pod.spec.security_context.se_linux_options.is_none() {
        pod.spec.security_context.se_linux_options = required(trial).map(Box::new);
    }
}

pub(super) fn validate(trial: &Trial<'_>, objections: &mut Objections) {
    let written = trial.pod;
    let of_pod =
        written.spec.security_context.se_linux_options.as_ref().map(|label| (pod_context("seLinuxOptions"), label));
    let of_containers = written.containers().filter_map(|(slot, container)| {
        container.security_context.se_linux_options.as_ref().map(|label| (slot.context("seLinuxOptions"), label))
    });
    for (route, label) in of_pod.into_iter().chain(of_containers) {
        let Some(required) = required(trial) else { return };
        let is_assumed =
            uses_namespace_level(trial) && trial.submitted.allocation.level_assumed && !label.level.is_empty();
        let parts = [
            ("level", &label.level, &required.level, !is_assumed && same_level(&label.level, &required.level)),
            ("role", &label.role, &required.role, label.role == required.role),
            ("type", &label.r#type, &required.r#type, label.r#type == required.r#type),
            ("user", &label.user, &required.user, label.user == required.user),
        ];
        for (part, found, wanted, _) in parts.into_iter().filter(|(.., matches)| !matches) {
            let route = route.clone().to(part);
            // A type was chosen for a reason. The other parts must be the policy's, which fills in an absent label.
            let cause = match part {
                "type" if !found.is_empty() => Cause::needed(route),
                _ if wanted.is_empty() => Cause::remove(route, risk::CONFINEMENT),
                "level" if uses_namespace_level(trial) && label.r#type.is_empty() => {
                    Cause::remove(route, risk::CONFINEMENT)
                }
                "level" if uses_namespace_level(trial) => Cause::needed(route),
                _ => Cause::set(route, wanted.as_str(), risk::CONFINEMENT),
            };
            let reason =
                format!("Invalid value: {found:?}: must be {}", if wanted.is_empty() { "empty" } else { wanted });
            objections.push(Objection { cause, reason, rests_on_assumption: is_assumed && part == "level" });
        }
    }
}

/// The order of a level's categories means nothing.
fn same_level(a: &str, b: &str) -> bool {
    let parts = |level| {
        str::split_once(level, ':').map(|(sensitivity, categories)| {
            (sensitivity, itertools::sorted(categories.split(',')).collect::<Vec<_>>())
        })
    };
    a == b || parts(a).is_some_and(|parts_of_a| Some(parts_of_a) == parts(b))
}
