//! Reads `runAsNonRoot` and `runAsUser`. Wants true for every container, and allows any user but 0.

use clearance_model::{
    cause::{Cause, risk},
    pod::{Container, Pod},
    version::KubeVersion,
};

use super::{containers, settings};
use crate::pod_security::violation::{ContextOwner, Offences, Violation};

pub(super) fn non_root(pod: &Pod, _: KubeVersion) -> Option<Violation> {
    const REASON: &str = "runAsNonRoot != true";
    // With a user that is not root named for every container, the kubelet's check cannot fail.
    let pod_user = pod.spec.security_context.run_as_user;
    let is_known = |container: &Container| container.security_context.run_as_user.or(pod_user) > Some(0);
    let require = |holder: ContextOwner<'_>| {
        let is_safe = pod.containers().all(|(_, container)| is_known(container));
        Cause::set(holder.context("runAsNonRoot"), true, (!is_safe).then_some(risk::ROOT_IMAGE))
    };

    let mut found = Offences::default();
    for (holder, _) in settings(pod, |own| own.run_as_non_root, |own| own.run_as_non_root).filter(|(_, set)| !set) {
        found.add(holder, require(holder));
    }
    if !found.causes.is_empty() {
        return found
            .violation(REASON, |found| format!("{} must not set securityContext.runAsNonRoot=false", found.who()));
    }
    if pod.spec.security_context.run_as_non_root.is_none() {
        found.inherit(containers(pod).filter(|(_, one)| one.security_context.run_as_non_root.is_none()), || {
            require(ContextOwner::Pod)
        });
    }
    found.violation(REASON, |found| format!("pod or {} must set securityContext.runAsNonRoot=true", found.who()))
}

pub(super) fn not_zero(pod: &Pod, _: KubeVersion) -> Option<Violation> {
    let mut found = Offences::default();
    for (holder, _) in settings(pod, |own| own.run_as_user, |own| own.run_as_user).filter(|(_, user)| *user == 0) {
        found.add(holder, Cause::needed(holder.context("runAsUser")));
    }
    found.violation("runAsUser=0", |found| format!("{} must not set runAsUser=0", found.who()))
}
