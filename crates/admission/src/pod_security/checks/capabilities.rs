//! Reads `capabilities`. `baseline` allows adding the runtime's defaults; `restricted` drops all and adds one.

use clearance_model::{
    cause::{Cause, risk},
    pod::Pod,
    version::KubeVersion,
    wording::quoted,
};

use super::containers;
use crate::pod_security::violation::{Offences, Violation};

pub const DEFAULT_CAPABILITIES: &[&str] = &[
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

pub(super) fn baseline(pod: &Pod, _: KubeVersion) -> Option<Violation> {
    added_beyond(pod, DEFAULT_CAPABILITIES, "non-default capabilities")
}

pub(super) fn restricted(pod: &Pod, _: KubeVersion) -> Option<Violation> {
    const REASON: &str = "unrestricted capabilities";
    let mut keeping = Offences::default();
    for (holder, container) in containers(pod) {
        if !container.security_context.capabilities.drop.iter().any(|name| name == "ALL") {
            keeping.add(holder, Cause::append(holder.context("capabilities").to("drop"), "ALL", risk::CAPABILITIES));
        }
    }
    let kept = keeping
        .violation(REASON, |found| format!(r#"{} must set securityContext.capabilities.drop=["ALL"]"#, found.who()));
    kept.into_iter().chain(added_beyond(pod, &["NET_BIND_SERVICE"], REASON)).reduce(|kept, added| Violation {
        reason: REASON,
        detail: format!("{}; {}", kept.detail, added.detail),
        causes: [kept.causes, added.causes].concat(),
    })
}

fn added_beyond(pod: &Pod, allowed: &[&str], reason: &'static str) -> Option<Violation> {
    let mut found = Offences::default();
    for (holder, container) in containers(pod) {
        for (index, name) in container.security_context.capabilities.add.iter().enumerate() {
            if !allowed.contains(&name.as_str()) {
                found.add_value(holder, name, Cause::needed(holder.context("capabilities").to("add").to(index)));
            }
        }
    }
    found.violation(reason, |found| {
        format!("{} must not include {} in securityContext.capabilities.add", found.who(), quoted(&found.values))
    })
}
