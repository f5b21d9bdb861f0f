//! `privileged`, `allowPrivilegeEscalation`, `readOnlyRootFilesystem` and `procMount`.

use clearance_model::{
    cause::{Cause, risk},
    pod::Pod,
};

use super::{Objections, Trial};

pub(super) fn generate(trial: &Trial<'_>, pod: &mut Pod) {
    let (policy, is_scc) = (trial.policy, trial.is_scc());
    for context in pod.containers_mut().map(|container| &mut container.security_context) {
        context.read_only_root_filesystem = context.read_only_root_filesystem.or(policy.read_only_root.then_some(true));
        // Only an SCC holds back a default that would make the pod invalid.
        let default = policy.default_escalation.filter(|_| !(is_scc && context.always_escalates()));
        context.allow_privilege_escalation =
            context.allow_privilege_escalation.or(default).or((!policy.escalation).then_some(false));
    }
}

pub(super) fn validate(trial: &Trial<'_>, objections: &mut Objections) {
    let policy = trial.policy;
    for (slot, container) in trial.pod.containers() {
        let context = &container.security_context;
        if context.is_privileged() && !policy.privileged {
            objections.add(
                Cause::needed(slot.context("privileged")),
                "Invalid value: true: Privileged containers are not allowed",
            );
        }
        if context.allow_privilege_escalation == Some(true) && !policy.escalation {
            let route = slot.context("allowPrivilegeEscalation");
            let cause =
                if context.always_escalates() { Cause::needed(route) } else { Cause::set(route, false, risk::SETUID) };
            objections.add(cause, "Invalid value: true: Allowing privilege escalation for containers is not allowed");
        }
        if context.read_only_root_filesystem == Some(false) && policy.read_only_root {
            let cause = Cause::set(slot.context("readOnlyRootFilesystem"), true, risk::READ_ONLY);
            objections.add(cause, "Invalid value: false: ReadOnlyRootFilesystem must be set to true");
        }
        if let Some(mount) = context.proc_mount.as_ref().filter(|mount| !trial.is_scc() && *mount != "Default") {
            objections.add(
                Cause::needed(slot.context("procMount")),
                format!("Invalid value: {mount:?}: ProcMountType is not allowed"),
            );
        }
    }
}
