//! Seccomp and AppArmor profiles, which policies name as annotations do.

use super::{Objections, Trial};
use crate::{
    Text,
    gates::cause::{Cause, risk},
    model::{
        pod::{APPARMOR_CONTAINER_PREFIX, SECCOMP_CONTAINER_PREFIX, SECCOMP_POD_ANNOTATION, pod_context},
        policy::Policy,
        security_context::Profile,
    },
    route,
    route::Route,
};

pub(super) fn generate(trial: &mut Trial<'_>) {
    let (policy, is_scc, pod) = (trial.policy, trial.is_scc(), &mut trial.pod);
    let mut annotations = std::mem::take(&mut pod.annotations);
    let own = &mut pod.spec.security_context.seccomp_profile;
    let annotated = annotations.get(SECCOMP_POD_ANNOTATION).filter(|name| !name.is_empty()).map(Text::from);
    let chosen =
        annotated.or_else(|| own.as_ref().map(Profile::to_annotation)).or_else(|| policy.seccomp.default.clone());
    if let Some(name) = chosen.filter(|name| !name.is_empty()) {
        annotations.insert(SECCOMP_POD_ANNOTATION, &name);
        // A PodSecurityPolicy leaves the field to the API server.
        if is_scc {
            *own = Profile::from_annotation(&name);
        }
    }
    let has_container_annotations = annotations.iter().any(|(key, _)| key.starts_with(SECCOMP_CONTAINER_PREFIX));
    for container in pod.containers_mut().filter(|_| is_scc && has_container_annotations) {
        if let Some(name) = annotations.get(&format!("{SECCOMP_CONTAINER_PREFIX}{}", container.name)) {
            container.security_context.seccomp_profile = Profile::from_annotation(name);
        }
    }
    if let Some(default) = &policy.default_app_armor {
        let keys = pod.containers().map(|(_, container)| format!("{APPARMOR_CONTAINER_PREFIX}{}", container.name));
        let missing: Vec<_> = keys.filter(|key| annotations.get(key).is_none_or(str::is_empty)).collect();
        annotations = annotations.iter().chain(missing.iter().map(|key| (key.as_str(), default.as_str()))).collect();
    }
    pod.annotations = annotations;
}

pub(super) fn validate(trial: &Trial<'_>, objections: &mut Objections) {
    let (pod, written) = (&trial.pod, &trial.applicant.pod);
    let field_or_annotation = |field: Route, key: &str| match written.annotations.get(key) {
        Some(_) => route!["metadata", "annotations", key],
        None => field,
    };
    // Containers without a profile of their own inherit this one, and share its verdict.
    let of_pod = pod.annotations.get(SECCOMP_POD_ANNOTATION).unwrap_or_default();
    seccomp(
        trial.policy,
        of_pod,
        || field_or_annotation(pod_context("seccompProfile"), SECCOMP_POD_ANNOTATION),
        objections,
    );
    for (slot, container) in pod.containers() {
        let key = || format!("{SECCOMP_CONTAINER_PREFIX}{}", container.name);
        let annotated =
            || if written.annotations.is_empty() { None } else { written.annotations.get(&key()).map(Text::from) };
        if let Some(name) =
            container.security_context.seccomp_profile.as_ref().map(Profile::to_annotation).or_else(annotated)
        {
            seccomp(trial.policy, &name, || field_or_annotation(slot.context("seccompProfile"), &key()), objections);
        }
        if let Some(allowed) = &trial.policy.allowed_app_armor {
            let key = format!("{APPARMOR_CONTAINER_PREFIX}{}", container.name);
            let cause = Cause::needed(route!["metadata", "annotations", key.as_str()]);
            match pod.annotations.get(&key).unwrap_or_default() {
                "" => objections.add(cause, "Forbidden: AppArmor profile must be set"),
                name if allowed.iter().any(|one| one == name) => {}
                name => objections.add(
                    cause,
                    format!("Forbidden: {name} is not an allowed profile. Allowed values: {:?}", allowed.join(",")),
                ),
            }
        }
    }
}

fn seccomp(policy: &Policy, name: &str, route: impl FnOnce() -> Route, objections: &mut Objections) {
    let allowed = &policy.seccomp.allowed;
    let is_default = |name: &str| matches!(name, "runtime/default" | "docker/default");
    if allowed.iter().any(|one| one == "*" || one == name || (is_default(one) && is_default(name)))
        || (allowed.is_empty() && name.is_empty())
    {
        return;
    }
    let cause = match name {
        "" if allowed.iter().any(|one| is_default(one)) => {
            Cause::set(route().to("type"), "RuntimeDefault", risk::SYSCALLS)
        }
        "unconfined" => Cause::remove(route(), risk::SYSCALLS),
        _ if is_default(name) => Cause::remove(route(), risk::UNFILTERED),
        _ => Cause::needed(route()),
    };
    if allowed.is_empty() {
        objections.add(cause, "Forbidden: seccomp may not be set");
    } else {
        let name = if name.is_empty() { "no profile" } else { name };
        objections.add(
            cause,
            format!("Forbidden: {name} is not an allowed seccomp profile. Valid values are [{}]", allowed.join(" ")),
        );
    }
}
