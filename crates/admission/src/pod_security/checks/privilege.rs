//! Reads `privileged`, `procMount` and `allowPrivilegeEscalation`. Allows false, `Default` and an explicit false.

use clearance_model::{
    cause::{Cause, risk},
    pod::Pod,
    version::KubeVersion,
    wording::quoted,
};

use super::containers;
use crate::pod_security::violation::{Offences, Violation};

pub(super) fn privileged(pod: &Pod, _: KubeVersion) -> Option<Violation> {
    let mut found = Offences::default();
    for (holder, _) in containers(pod).filter(|(_, container)| container.security_context.is_privileged()) {
        found.add(holder, Cause::needed(holder.context("privileged")));
    }
    found.violation("privileged", |found| format!("{} must not set securityContext.privileged=true", found.who()))
}

pub(super) fn proc_mount(pod: &Pod, _: KubeVersion) -> Option<Violation> {
    let mut found = Offences::default();
    for (holder, container) in containers(pod) {
        if let Some(mount) = container.security_context.proc_mount.as_ref().filter(|mount| *mount != "Default") {
            found.add_value(holder, mount, Cause::needed(holder.context("procMount")));
        }
    }
    found.violation("procMount", |found| {
        format!("{} must not set securityContext.procMount to {}", found.who(), quoted(&found.values))
    })
}

pub(super) fn escalation(pod: &Pod, _: KubeVersion) -> Option<Violation> {
    let mut found = Offences::default();
    for (holder, container) in containers(pod) {
        let (context, route) = (&container.security_context, || holder.context("allowPrivilegeEscalation"));
        match context.allow_privilege_escalation {
            Some(false) => {}
            _ if context.always_escalates() => found.add(holder, Cause::needed(route())),
            _ => found.add(holder, Cause::set(route(), false, risk::SETUID)),
        }
    }
    found.violation("allowPrivilegeEscalation != false", |found| {
        format!("{} must set securityContext.allowPrivilegeEscalation=false", found.who())
    })
}
