//! `sysctls`.

use super::{Objections, Trial};
use crate::{
    Text,
    data::openshift::is_later_safe_sysctl,
    gates::{cause::Cause, pod_security::is_safe_sysctl},
    model::pod::pod_context,
    version::KubeVersion,
};

/// The safe sysctls that the first PodSecurityPolicy plugins refused, and the minor version that first allows each.
const LATE_IN_PSP: [(&str, u32); 2] = [("net.ipv4.ping_group_range", 18), ("net.ipv4.ip_unprivileged_port_start", 22)];

pub(super) fn validate(trial: &Trial<'_>, objections: &mut Objections) {
    let policy = trial.policy;
    // Both plugins came to have the list that Pod Security began with.
    let is_too_new =
        |name: &str| LATE_IN_PSP.iter().any(|(late, since)| *late == name && trial.applicant.server.0 < *since);
    let is_safe = |name: &str| {
        (is_safe_sysctl(name, KubeVersion(0)) && !is_too_new(name))
            || trial.applicant.release.is_some_and(|release| is_later_safe_sysctl(name, release))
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
