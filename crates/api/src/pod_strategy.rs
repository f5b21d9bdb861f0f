//! What the API server does to a new pod after mutating admission, and before Pod Security sees it.

use std::sync::Arc;

use clearance_cluster::Cluster;
use clearance_model::{
    data::{
        pod_features::{
            APPARMOR_FIELD, APPARMOR_TO_ANNOTATION, GROUPS_POLICY, POD_OS, PROC_MOUNT, SECCOMP_TO_ANNOTATION,
            SECCOMP_TO_FIELD, USER_NAMESPACES,
        },
        volume_features::LABEL_CHANGE_POLICY,
    },
    pod::{APPARMOR_CONTAINER_PREFIX, Container, Pod, SECCOMP_CONTAINER_PREFIX, SECCOMP_POD_ANNOTATION},
    security_context::Profile,
    version::KubeVersion,
};

/// The pod as `cluster` stores it. It is copied only if it may change.
pub fn prepare(mut pod: Arc<Pod>, cluster: &Cluster) -> Arc<Pod> {
    if pod.spec.os.is_some() && !cluster.has(POD_OS) {
        Arc::make_mut(&mut pod).spec.os = None;
    }
    if pod.spec.host_users.is_some() && !cluster.has(USER_NAMESPACES) {
        Arc::make_mut(&mut pod).spec.host_users = None;
    }
    if pod.spec.security_context.supplemental_groups_policy.is_some() && !cluster.has(GROUPS_POLICY) {
        Arc::make_mut(&mut pod).spec.security_context.supplemental_groups_policy = None;
    }
    if pod.spec.security_context.se_linux_change_policy.is_some() && !cluster.has(LABEL_CHANGE_POLICY) {
        Arc::make_mut(&mut pod).spec.security_context.se_linux_change_policy = None;
    }
    if pod.containers().any(|(_, one)| one.security_context.proc_mount.is_some()) && !cluster.has(PROC_MOUNT) {
        let mounts =
            Arc::make_mut(&mut pod).containers_mut().filter_map(|one| one.security_context.proc_mount.as_mut());
        mounts.for_each(|mount| *mount = "Default".into());
    }
    align_profiles(pod, cluster.kube_version)
}

/// The pod with its seccomp and AppArmor profiles in the fields and annotations in which `server` keeps them.
pub fn align_profiles(mut pod: Arc<Pod>, server: KubeVersion) -> Arc<Pod> {
    let to_annotation = SECCOMP_TO_ANNOTATION.is_default_in(server);
    if to_annotation || (SECCOMP_TO_FIELD.is_default_in(server) && !pod.annotations.is_empty()) {
        align_seccomp(Arc::make_mut(&mut pod), to_annotation);
    }
    let has_app_armor = pod.spec.security_context.app_armor_profile.is_some()
        || pod.containers().any(|(_, container)| container.security_context.app_armor_profile.is_some())
        || pod.annotations.iter().any(|(key, _)| key.starts_with(APPARMOR_CONTAINER_PREFIX));
    if has_app_armor && !APPARMOR_FIELD.is_default_in(server) {
        let pod = Arc::make_mut(&mut pod);
        pod.spec.security_context.app_armor_profile = None;
        pod.containers_mut().for_each(|container| container.security_context.app_armor_profile = None);
    } else if has_app_armor && !pod.is_windows() {
        align_app_armor(Arc::make_mut(&mut pod), APPARMOR_TO_ANNOTATION.is_default_in(server));
    }
    pod
}

/// The annotation of `pod` whose key is `prefix` and the container's name.
pub fn annotation_of<'p>(pod: &'p Pod, prefix: &str, container: &Container) -> Option<&'p str> {
    // Most pods have none, and need no key built.
    pod.annotations.iter().find(|(key, _)| key.starts_with(prefix))?;
    pod.annotations.get(&[prefix, &container.name].concat())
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
