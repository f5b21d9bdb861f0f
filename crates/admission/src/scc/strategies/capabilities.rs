//! `capabilities`.

use clearance_model::{Text, cause::Cause, pod::Pod};

use super::{Objections, Trial};

pub(super) fn generate(trial: &Trial<'_>, pod: &mut Pod) {
    let policy = trial.policy;
    for own in pod.containers_mut().map(|container| &mut container.security_context.capabilities) {
        let added: Vec<_> = policy
            .added_capabilities
            .iter()
            .filter(|name| !own.drop.contains(name) && !own.add.contains(name))
            .collect();
        if added.is_empty() && policy.dropped_capabilities.iter().all(|name| own.drop.contains(name)) {
            continue;
        }
        own.add.extend(added.into_iter().cloned());
        own.drop.extend_from_slice(&policy.dropped_capabilities);
        for list in [&mut own.add, &mut own.drop] {
            list.sort();
            list.dedup();
        }
    }
}

pub(super) fn validate(trial: &Trial<'_>, objections: &mut Objections) {
    let policy = trial.policy;
    let is_allowed = |name: &Text| {
        policy.added_capabilities.contains(name)
            || policy.allowed_capabilities.iter().any(|one| one == "*" || one == name)
    };
    for (slot, container) in trial.pod.containers() {
        for (index, name) in
            container.security_context.capabilities.add.iter().enumerate().filter(|(_, name)| !is_allowed(name))
        {
            let route = slot.context("capabilities").to("add").to(index);
            objections.add(Cause::needed(route), format!("Invalid value: {name:?}: capability may not be added"));
        }
    }
}
