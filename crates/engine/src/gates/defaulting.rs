//! What the API server does to a new pod after mutating admission, and before Pod Security sees it.

use std::{ops::Range, sync::Arc};

use crate::{
    model::{
        pod::{APPARMOR_CONTAINER_PREFIX, Pod, SECCOMP_CONTAINER_PREFIX, SECCOMP_POD_ANNOTATION},
        security_context::Profile,
    },
    version::KubeVersion,
};

/// The minor versions that copy a seccomp annotation into its field, and those that copy the other way too.
const SECCOMP_TO_FIELD: Range<u32> = 19..27;
const SECCOMP_TO_ANNOTATION: Range<u32> = 19..25;
/// The same for AppArmor.
const APPARMOR_TO_FIELD: Range<u32> = 30..u32::MAX;
const APPARMOR_TO_ANNOTATION: Range<u32> = 30..34;
/// The minor version from which `hostUsers` and `procMount` are on by default. Before, both are dropped.
const USER_NAMESPACES_SINCE: u32 = 33;

/// The pod as a `server` stores it.
pub fn prepare(pod: Arc<Pod>, server: KubeVersion, user_namespaces: bool) -> Arc<Pod> {
    let minor = server.0;
    let contexts = || pod.containers().map(|(_, container)| &container.security_context);
    let drops_fields = !user_namespaces
        && minor < USER_NAMESPACES_SINCE
        && (pod.spec.host_users.is_some() || contexts().any(|context| context.proc_mount.is_some()));
    let has_app_armor =
        pod.spec.security_context.app_armor_profile.is_some() || contexts().any(|own| own.app_armor_profile.is_some());
    if pod.annotations.is_empty() && !drops_fields && !has_app_armor && !SECCOMP_TO_ANNOTATION.contains(&minor) {
        return pod;
    }
    let mut pod = Arc::unwrap_or_clone(pod);
    if drops_fields {
        pod.spec.host_users = None;
        let mounts = pod.containers_mut().filter_map(|container| container.security_context.proc_mount.as_mut());
        mounts.for_each(|mount| *mount = "Default".into());
    }
    if SECCOMP_TO_FIELD.contains(&minor) {
        align_seccomp(&mut pod, SECCOMP_TO_ANNOTATION.contains(&minor));
    }
    if !APPARMOR_TO_FIELD.contains(&minor) {
        pod.spec.security_context.app_armor_profile = None;
        pod.containers_mut().for_each(|container| container.security_context.app_armor_profile = None);
    } else if !pod.is_windows() {
        align_app_armor(&mut pod, APPARMOR_TO_ANNOTATION.contains(&minor));
    }
    Arc::new(pod)
}

fn align_seccomp(pod: &mut Pod, to_annotation: bool) {
    let mut annotations = std::mem::take(&mut pod.annotations);
    let mut align = |key: &str, field: &mut Option<Profile>| match (annotations.get(key), &field) {
        (Some(value), None) => *field = Profile::from_annotation(value),
        (None, Some(profile)) if to_annotation => annotations.insert(key, &profile.to_annotation()),
        _ => {}
    };
    align(SECCOMP_POD_ANNOTATION, &mut pod.spec.security_context.seccomp_profile);
    for container in pod.containers_mut() {
        align(
            &format!("{SECCOMP_CONTAINER_PREFIX}{}", container.name),
            &mut container.security_context.seccomp_profile,
        );
    }
    pod.annotations = annotations;
}

fn align_app_armor(pod: &mut Pod, to_annotation: bool) {
    let mut annotations = std::mem::take(&mut pod.annotations);
    let inherited = pod.spec.security_context.app_armor_profile.clone();
    for container in pod.containers_mut() {
        let key = format!("{APPARMOR_CONTAINER_PREFIX}{}", container.name);
        let field = &mut container.security_context.app_armor_profile;
        match (annotations.get(&key), field.as_ref().or(inherited.as_ref())) {
            (Some(value), _) if field.is_none() => {
                *field = Profile::from_annotation(value).filter(|profile| Some(profile) != inherited.as_ref());
            }
            (None, Some(profile)) if to_annotation => annotations.insert(&key, &profile.to_annotation()),
            _ => {}
        }
    }
    pod.annotations = annotations;
}
