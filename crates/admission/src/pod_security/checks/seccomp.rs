//! Reads `seccompProfile`, and its annotations before 1.19. `baseline` refuses `Unconfined`; `restricted` wants a
//! profile for every container.

use clearance_model::{
    cause::{Cause, risk},
    pod::{Pod, SECCOMP_CONTAINER_PREFIX, SECCOMP_POD_ANNOTATION},
    route,
    version::KubeVersion,
    wording::{plural, quoted},
};

use super::{containers, settings};
use crate::pod_security::violation::{ContextOwner, Offences, Violation};

const REASON: &str = "seccompProfile";

pub(super) fn annotations(pod: &Pod, _: KubeVersion) -> Option<Violation> {
    let mut found = Offences::default();
    for (key, value) in pod.annotations.iter() {
        let names_container = |name: &str| pod.containers().any(|(_, container)| container.name == name);
        let applies =
            key == SECCOMP_POD_ANNOTATION || key.strip_prefix(SECCOMP_CONTAINER_PREFIX).is_some_and(names_container);
        if applies && !(matches!(value, "runtime/default" | "docker/default") || value.starts_with("localhost/")) {
            let cause = Cause::set(route!["metadata", "annotations", key], "runtime/default", risk::SYSCALLS);
            found.add_value(ContextOwner::Pod, format_args!("{key}={value:?}"), cause);
        }
    }
    found.violation(REASON, |found| {
        let noun = plural(found.values.len(), "annotation", "annotations");
        format!("forbidden {noun} {}", itertools::join(&found.values, ", "))
    })
}

pub(super) fn baseline(pod: &Pod, _: KubeVersion) -> Option<Violation> {
    let mut found = Offences::default();
    for (holder, profile) in settings(pod, |own| own.seccomp_profile.as_ref(), |own| own.seccomp_profile.as_ref()) {
        if !profile.confines() {
            found.add_value(holder, &profile.r#type, use_default(holder));
        }
    }
    found.violation(REASON, |found| {
        format!("{} must not set securityContext.seccompProfile.type to {}", found.who(), quoted(&found.values))
    })
}

pub(super) fn restricted(pod: &Pod, version: KubeVersion) -> Option<Violation> {
    if let explicit @ Some(_) = baseline(pod, version) {
        return explicit;
    }
    let mut found = Offences::default();
    if pod.spec.security_context.seccomp_profile.is_none() {
        found.inherit(containers(pod).filter(|(_, one)| one.security_context.seccomp_profile.is_none()), || {
            use_default(ContextOwner::Pod)
        });
    }
    found.violation(REASON, |found| {
        format!(
            r#"pod or {} must set securityContext.seccompProfile.type to "RuntimeDefault" or "Localhost""#,
            found.who()
        )
    })
}

fn use_default(holder: ContextOwner<'_>) -> Cause {
    Cause::set(holder.context("seccompProfile").to("type"), "RuntimeDefault", risk::SYSCALLS)
}
