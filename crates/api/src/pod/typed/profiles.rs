//! Seccomp and AppArmor profiles, as fields and as annotations.

use clearance_model::{
    pod::{APPARMOR_CONTAINER_PREFIX, Pod, SECCOMP_CONTAINER_PREFIX, SECCOMP_POD_ANNOTATION, pod_context},
    route,
    route::Route,
    security_context::Profile,
};
use foldhash::HashSet;

use super::Problems;
use crate::pod_strategy::annotation_of;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Seccomp,
    AppArmor,
}

pub(super) fn validate(pod: &Pod, problems: &mut Problems) {
    let own = &pod.spec.security_context;
    let (seccomp, route) = (own.seccomp_profile.as_ref(), || pod_context("seccompProfile"));
    field(Kind::Seccomp, seccomp, route, problems);
    twin(Kind::Seccomp, pod.annotations.get(SECCOMP_POD_ANNOTATION), seccomp, route, problems);
    field(Kind::AppArmor, own.app_armor_profile.as_ref(), || pod_context("appArmorProfile"), problems);
    for (slot, container) in pod.containers() {
        let context = &container.security_context;
        let (seccomp, route) = (context.seccomp_profile.as_ref(), || slot.context("seccompProfile"));
        field(Kind::Seccomp, seccomp, route, problems);
        twin(Kind::Seccomp, annotation_of(pod, SECCOMP_CONTAINER_PREFIX, container), seccomp, route, problems);

        let (app_armor, route) = (context.app_armor_profile.as_ref(), || slot.context("appArmorProfile"));
        field(Kind::AppArmor, app_armor, route, problems);
        let annotation = annotation_of(pod, APPARMOR_CONTAINER_PREFIX, container).filter(|_| !pod.is_windows());
        twin(Kind::AppArmor, annotation, app_armor.or(own.app_armor_profile.as_ref()), route, problems);
    }
    annotations(pod, problems);
}

fn field(kind: Kind, profile: Option<&Profile>, route: impl Fn() -> Route, problems: &mut Problems) {
    let Some(profile) = profile else { return };
    let local = || route().to("localhostProfile");
    match (profile.r#type.as_str(), profile.localhost_profile.as_deref()) {
        ("Localhost", Some(path)) if kind == Kind::Seccomp => problems.descending(path, local),
        ("Localhost", None | Some("")) => {
            problems.add(local(), "Required value: must be set when the type is Localhost")
        }
        ("Localhost", Some(name)) if name.trim() != name => {
            problems.invalid(local(), name, "must not be padded with whitespace")
        }
        ("RuntimeDefault" | "Unconfined", Some(name)) => {
            problems.invalid(local(), name, "can only be set when the type is Localhost")
        }
        (other, _) => {
            problems.one_of(Some(other), &["Localhost", "RuntimeDefault", "Unconfined"], || route().to("type"))
        }
    }
}

/// A profile that is given twice must be the same both times.
fn twin(
    kind: Kind,
    annotation: Option<&str>,
    field: Option<&Profile>,
    route: impl Fn() -> Route,
    problems: &mut Problems,
) {
    let differs = |(name, field): (&str, &Profile)| {
        field.to_annotation() != name && Profile::from_annotation(name).as_ref() != Some(field)
    };
    if annotation.zip(field).is_some_and(differs) {
        let kind = if kind == Kind::Seccomp { "seccomp" } else { "apparmor" };
        problems.add(route().to("type"), format!("Forbidden: {kind} type in annotation and field must match"));
    }
}

fn annotations(pod: &Pod, problems: &mut Problems) {
    let mut containers = None;
    for (key, value) in pod.annotations.iter() {
        let route = || route!["metadata", "annotations", key];
        if let Some(name) = key.strip_prefix(APPARMOR_CONTAINER_PREFIX) {
            let known = containers
                .get_or_insert_with(|| pod.containers().map(|(_, one)| one.name.as_str()).collect::<HashSet<_>>());
            if !known.contains(name) {
                problems.invalid(route(), name, "container not found");
            }
            if !(matches!(value, "" | "runtime/default" | "unconfined") || value.starts_with("localhost/")) {
                problems.invalid(route(), value, "invalid AppArmor profile name");
            }
        } else if key == SECCOMP_POD_ANNOTATION || key.starts_with(SECCOMP_CONTAINER_PREFIX) {
            match value.strip_prefix("localhost/") {
                Some(path) => problems.descending(path, route),
                None if Profile::from_annotation(value).is_some() => {}
                None => problems.invalid(route(), value, "must be a valid seccomp profile"),
            }
        }
    }
}
