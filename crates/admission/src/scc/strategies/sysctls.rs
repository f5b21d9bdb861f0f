//! `sysctls`.

use clearance_model::{
    Text,
    cause::Cause,
    data::{openshift::is_later_safe_sysctl, pod_features::LATER_SAFE_TO_PSP},
    pod::pod_context,
    version::KubeVersion,
};

use super::{Objections, Trial};
use crate::pod_security::is_safe_sysctl;

pub(super) fn validate(trial: &Trial<'_>, objections: &mut Objections) {
    let policy = trial.policy;
    // Both plugins came to have the list that Pod Security began with.
    let is_too_new = |name: &str| {
        LATER_SAFE_TO_PSP.iter().any(|(late, safe)| *late == name && !safe.is_default_in(trial.submitted.server))
    };
    let is_safe = |name: &str| {
        (is_safe_sysctl(name, KubeVersion(0)) && !is_too_new(name))
            || trial.submitted.release.is_some_and(|release| is_later_safe_sysctl(name, release))
    };
    for (index, sysctl) in trial.pod.spec.security_context.sysctls.iter().enumerate() {
        let name = sysctl.name.as_str();
        let matches = |patterns: &[Text]| {
            patterns
                .iter()
                .any(|pattern| pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix)))
        };
        let kind = if matches(&policy.forbidden_sysctls) {
            "sysctl"
        } else if is_safe(name) || matches(&policy.unsafe_sysctls) {
            continue;
        } else {
            "unsafe sysctl"
        };
        objections
            .add(Cause::needed(pod_context("sysctls").to(index)), format!("Forbidden: {kind} {name:?} is not allowed"));
    }
}
