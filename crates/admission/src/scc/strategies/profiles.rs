//! Seccomp and AppArmor profiles, which policies name as annotations do.

use clearance_api::pod_strategy::annotation_of;
use clearance_model::{
    Text,
    cause::{Cause, risk},
    data::openshift::{IGNORES_SECCOMP_FIELDS, TAKES_ANY_SECCOMP_FOR_DEFAULT, WRITES_SECCOMP_FIELDS},
    pod::{APPARMOR_CONTAINER_PREFIX, Container, Pod, SECCOMP_CONTAINER_PREFIX, SECCOMP_POD_ANNOTATION, pod_context},
    route,
    route::Route,
    security_context::Profile,
};

use super::{Objections, Trial};

/// The pod's seccomp profile: its annotation, else `field`, else the policy's default. Empty if it has none.
fn pod_profile(trial: &Trial<'_>, field: Option<&Profile>) -> Text {
    let annotated = trial.pod.annotations.get(SECCOMP_POD_ANNOTATION).filter(|name| !name.is_empty()).map(Text::from);
    let default = || trial.policy.seccomp.default.clone();
    annotated.or_else(|| field.map(Profile::to_annotation)).or_else(default).unwrap_or_default()
}

/// A container's AppArmor profile: its annotation, else the policy's default.
fn app_armor_profile<'t>(trial: &Trial<'t>, container: &Container) -> Option<&'t str> {
    let annotated = annotation_of(trial.pod, APPARMOR_CONTAINER_PREFIX, container).filter(|name| !name.is_empty());
    annotated.or(trial.policy.default_app_armor.as_deref())
}

pub(super) fn generate(trial: &Trial<'_>, pod: &mut Pod) {
    let field = trial.pod.spec.security_context.seccomp_profile.as_ref();
    let name = pod_profile(trial, field.filter(|_| !trial.submitted.meets(IGNORES_SECCOMP_FIELDS)));
    if !name.is_empty() {
        pod.annotations.insert(SECCOMP_POD_ANNOTATION, &name);
    }
    // The other plugins leave the fields to the API server.
    if trial.submitted.meets(WRITES_SECCOMP_FIELDS) {
        if !name.is_empty() {
            pod.spec.security_context.seccomp_profile = Profile::from_annotation(&name);
        }
        for container in pod.containers_mut() {
            if let Some(name) = annotation_of(trial.pod, SECCOMP_CONTAINER_PREFIX, container) {
                container.security_context.seccomp_profile = Profile::from_annotation(name);
            }
        }
    }
    if trial.policy.default_app_armor.is_some() {
        let own = trial.pod.containers().filter_map(|(_, container)| {
            Some((format!("{APPARMOR_CONTAINER_PREFIX}{}", container.name), app_armor_profile(trial, container)?))
        });
        pod.annotations = pod.annotations.iter().map(|(key, value)| (key.to_owned(), value)).chain(own).collect();
    }
}

pub(super) fn validate(trial: &Trial<'_>, objections: &mut Objections) {
    let pod = trial.pod;
    let annotation_or = |key: &str, field: Route| match pod.annotations.get(key) {
        Some(_) => route!["metadata", "annotations", key],
        None => field,
    };
    // Containers without a profile of their own inherit this one, and share its verdict.
    let of_pod = pod_profile(trial, pod.spec.security_context.seccomp_profile.as_ref());
    seccomp(trial, &of_pod, || annotation_or(SECCOMP_POD_ANNOTATION, pod_context("seccompProfile")), objections);
    let annotation_wins =
        [WRITES_SECCOMP_FIELDS, IGNORES_SECCOMP_FIELDS].into_iter().any(|one| trial.submitted.meets(one));
    for (slot, container) in pod.containers() {
        let key = |prefix: &str| format!("{prefix}{}", container.name);
        let annotated = annotation_of(pod, SECCOMP_CONTAINER_PREFIX, container).map(Text::from);
        let field = container.security_context.seccomp_profile.as_ref().map(Profile::to_annotation);
        if let Some(name) = if annotation_wins { annotated.or(field) } else { field.or(annotated) } {
            let route = || annotation_or(&key(SECCOMP_CONTAINER_PREFIX), slot.context("seccompProfile"));
            seccomp(trial, &name, route, objections);
        }
        if let Some(allowed) = &trial.policy.allowed_app_armor {
            let reason = match app_armor_profile(trial, container) {
                None => "Forbidden: AppArmor profile must be set".into(),
                Some(name) if allowed.iter().any(|one| one == name) => continue,
                Some(name) => {
                    format!("Forbidden: {name} is not an allowed profile. Allowed values: {:?}", allowed.join(","))
                }
            };
            objections
                .add(Cause::needed(route!["metadata", "annotations", key(APPARMOR_CONTAINER_PREFIX).as_str()]), reason);
        }
    }
}

fn seccomp(trial: &Trial<'_>, name: &str, route: impl FnOnce() -> Route, objections: &mut Objections) {
    let (allowed, submitted) = (&trial.policy.seccomp.allowed, trial.submitted);
    let is_default = |name: &str| matches!(name, "runtime/default" | "docker/default");
    let counts_as_default = (is_default(name) && !submitted.meets(IGNORES_SECCOMP_FIELDS))
        || submitted.meets(TAKES_ANY_SECCOMP_FOR_DEFAULT);
    if allowed.iter().any(|one| one == "*" || one == name || (is_default(one) && counts_as_default))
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
